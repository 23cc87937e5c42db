package azure

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/text"
)

type unusedCandidate = engine.Candidate[judge.Unused]

func orphanDisks() rule[judge.Unused] {
	return rule[judge.Unused]{Name: "orphan-disks", List: listDisks, Judge: judge.Unused.Verdict}
}

const diskAPI = "2025-01-02"

type disk struct {
	ID, ManagedBy string
	Tags          map[string]string
	SKU           struct{ Name string }
	Properties    struct {
		DiskState, Tier string
		DiskSizeGB      int
		TimeCreated     time.Time
	}
}

// machine is the key of what has the disk. managedBy ends in a Uniform instance's name, SET_3, where its ID ends in 3.
func (d disk) machine() string {
	id, _ := armid.Parse(d.ManagedBy)
	if id.Type() == armid.Instance {
		id = id.Top().Child("virtualMachines", id.Name()[strings.LastIndex(id.Name(), "_")+1:])
	}
	return id.Key()
}

// listDisks takes only Unattached to mean unused: the disk of a deallocated VM is Reserved.
func listDisks(ctx context.Context, v *view, add func(unusedCandidate)) error {
	disks, err := listAll[disk](ctx, v.place, "Microsoft.Compute/disks", diskAPI)
	for _, d := range disks {
		id, inScope := v.inScope(d.ID)
		if !inScope {
			continue
		}
		v.pass.Count("disks", 1)
		ofClaim, props := judge.OfClaim(d.Tags), d.Properties
		if m := v.ledger.Machine(d.machine()); m != nil && !ofClaim {
			v.ledger.Attach(m, id.Key())
		}
		if strings.EqualFold(props.DiskState, "Unattached") && d.ManagedBy == "" {
			v.addUnused(add, id, id.Name(), d.Tags, judge.Unused{
				What: fmt.Sprintf("the %d GiB %s disk", props.DiskSizeGB, cmp.Or(d.SKU.Name, "managed")), OfClaim: ofClaim,
				New:         v.Clock.Now().Sub(props.TimeCreated) < v.pass.Config.Grace,
				MonthlyCost: judge.DiskCost(d.SKU.Name, props.Tier, props.DiskSizeGB),
				Caution:     "Its data cannot be had back without a snapshot.",
				Delete:      text.Command("az", "disk", "delete", "--ids", id.String()),
			})
		}
	}
	return err
}

// addUnused names the machine that last had the thing.
func (v *view) addUnused(add func(unusedCandidate), id armid.ID, item string, tags map[string]string, facts judge.Unused) {
	add(unusedCandidate{Thing: v.tagged(id, item, tags), Read: func(ctx context.Context, c *unusedCandidate) (err error) {
		c.Facts = facts
		if last := v.ledger.LastWith(id.Key()); last != nil {
			c.Owner = last.ID
			c.Facts.Last, err = v.fate(ctx, last)
		}
		return err
	}})
}
