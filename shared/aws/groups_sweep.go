package aws

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// sweepGroups reads each group once, unless it may skip it. Out of time, it saves its place and asks to be run again.
func (v *view) sweepGroups(ctx context.Context, use func([]group) error) error {
	inRegion, err := v.groups(ctx)
	if err != nil {
		v.markTargetsUnknown(err)
		return err
	}
	all := v.inScope(inRegion)
	if most := v.pass.MostGroups; most > 0 && len(all) > most {
		v.pass.MarkIncomplete()
		v.pass.NoteUnread("the " + text.Count(len(all), "target group") + " of " + text.Place(engine.PlaceName(v.place)) + " were not read; --sweep reads them")
		return nil
	}
	point := v.ledger.BeginSweep(ledger.Backends, v.pass.Resume)
	if point.After != "" {
		v.pass.MarkIncomplete()
	} else if v.pass.Routine {
		v.skipUnchanged(ctx, &point, all)
	}
	var read []group
	var stopped error
	tried, finished := 0, true
	for n, g := range all {
		if g.arn <= point.After {
			continue
		}
		if point.Skips(g.vpc) && !v.ledger.NeedsRead(g.container()) {
			v.pass.MarkSkipped(g.arn)
			v.pass.Count("skippedTargetGroups", 1)
			continue
		}
		if tried == firstGroups && len(read) == 0 {
			_, stopped = v.targetsOf(ctx, point.After)
		}
		if stopped != nil || ctx.Err() != nil || v.outOfTime(tried) {
			finished = false
			break
		}
		v.pass.Progress("target groups read in "+v.region, n, len(all))
		tried, point.After = tried+1, g.arn
		if v.readOrReport(ctx, g, nil) {
			read = append(read, g)
			v.pass.MarkComplete(g.arn)
		} else {
			point.NoteUnread(g.container())
		}
	}
	if err := use(read); err != nil {
		return err
	}
	// Findings are stored after the ledger. If the run dies in between, no machine's record would lead the next sweep to these.
	offTheLedger := v.pass.ResourcesOffTheLedger()
	for _, g := range read {
		if offTheLedger[g.arn] {
			point.ReadAgain(g.vpc)
		}
	}
	switch {
	case finished:
		existing := lists.Set(inRegion, group.id)
		v.ledger.FinishSweep(point, len(all), func(arn string) bool { return isGroup(arn) && !existing[arn] })
	case stopped != nil:
		return stopped
	default:
		v.pass.Suspend(point)
	}
	return nil
}

// skipUnchanged lets a scheduled sweep leave out the VPCs in which no target can have died: that takes an address coming free.
// The addresses are read before the groups, so a change in between shows in the next sweep. If anything cannot be read, nothing is skipped.
func (v *view) skipUnchanged(ctx context.Context, point *ledger.ResumePoint, groups []group) {
	if len(groups) <= v.interfacePages() {
		return
	}
	open, err := v.pass.OpenFindings(ctx)
	var digests map[string]string
	if err == nil {
		digests, err = v.digestVPCs(ctx, groups)
	}
	if err != nil {
		v.pass.Note("every target group is read, since it is not known which VPCs have changed: " + err.Error())
		return
	}
	withFindings := lists.Set(open, func(f engine.OpenFinding) string { return f.Resource })
	wanted := lists.Set(lists.Where(groups, func(g group) bool { return withFindings[g.arn] }), func(g group) string { return g.vpc })
	// A terminated instance that the ledger never saw does not say which VPC it was in, and a group can name it by its ID.
	var lastUnrecorded time.Time
	for _, i := range v.everyInstance {
		if i.terminated() && v.ledger.Machine(i.id) == nil && i.started.After(lastUnrecorded) {
			lastUnrecorded = i.started
		}
	}
	v.ledger.SkipUnchanged(point, digests, wanted, lastUnrecorded.Add(readLag))
}

// interfacePages estimates what the list of all interfaces costs.
func (v *view) interfacePages() int {
	interfaces := 0
	for _, i := range v.everyInstance {
		for n, h := range i.holdings {
			if n == 0 || h.Interface != i.holdings[n-1].Interface {
				interfaces++
			}
		}
	}
	return 1 + interfaces/pageSize
}

// digestVPCs sums up, for each VPC that has groups, which those are and who holds each address. The order of the lists does not matter.
func (v *view) digestVPCs(ctx context.Context, groups []group) (map[string]string, error) {
	sums := map[string][]byte{}
	add := func(vpc string, fact []byte) {
		sum := sha256.Sum256(fact)
		subtle.XORBytes(sums[vpc], sums[vpc], sum[:])
	}
	for _, g := range groups {
		if sums[g.vpc] == nil {
			sums[g.vpc] = make([]byte, sha256.Size)
		}
		add(g.vpc, []byte(g.arn))
	}
	vpcs := slices.Collect(maps.Keys(sums))
	_, err := interfacesBy(ctx, v.place, indexed("vpc-id", vpcs...), func(n types.NetworkInterface) []struct{} {
		for _, h := range holdingsOf(n) {
			if sums[h.Network] != nil {
				add(h.Network, h.prefix.AppendTo([]byte(h.eni+" "+h.ID+" ")))
			}
		}
		return nil // the sums are all that is kept
	})
	return lists.ToMap(vpcs, func(vpc string) (string, string) { return vpc, fmt.Sprintf("%.12x", sums[vpc]) }), err
}
