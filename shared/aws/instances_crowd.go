package aws

import (
	"context"
	"slices"
	"strings"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
)

// A thousand instances may share a Name. Comparing each with all the others would take a million comparisons to say the same of each.

// crowdSample is more than a finding names.
const crowdSample = 12

// crowd is the many instances of one identity. sample has the first that run and the first that are claimed, in the order of their IDs.
type crowd struct {
	judge.Crowd
	sample []*instance
}

// sampleOfCrowd returns none unless the instance shares its identity with many that run.
func (d *duplicates) sampleOfCrowd(ctx context.Context, i *instance) (others []*instance, leftOut judge.Crowd, err error) {
	c, err := d.crowds.Get(d.identityOf(i), func() (crowd, error) { return d.countCrowd(ctx, d.withIdentityOf(i)) })
	if err != nil || c.sample == nil || !i.running() || i.inFleet() {
		return nil, leftOut, err
	}
	census, _ := d.readCensus(ctx) // countCrowd has read it
	others, leftOut = lists.Where(c.sample, func(other *instance) bool { return other.id != i.id }), c.Crowd
	for _, shown := range append([]*instance{i}, others...) {
		leftOut.All, leftOut.Running = leftOut.All-1, leftOut.Running-1
		if d.claimOn(shown, census).By != "" {
			leftOut.Claimed--
		}
	}
	return others, leftOut, nil
}

func (d *duplicates) countCrowd(ctx context.Context, all []*instance) (crowd, error) {
	running := lists.Where(all, func(i *instance) bool { return i.running() && !i.inFleet() })
	if len(running) <= 2*crowdSample {
		return crowd{}, nil
	}
	census, err := d.readCensus(ctx)
	byID := func(a, b *instance) int { return strings.Compare(a.id, b.id) }
	slices.SortFunc(running, byID)
	claimed := lists.Where(running, func(i *instance) bool { return d.claimOn(i, census).By != "" })
	sample := slices.Concat(running[:crowdSample], claimed[:min(crowdSample, len(claimed))])
	slices.SortFunc(sample, byID)
	return crowd{judge.Crowd{All: len(all), Running: len(running), Claimed: len(claimed)}, slices.Compact(sample)}, err
}

// thinUntagged leaves out, and counts, all but a sample of the untagged instances that nothing tells from an untagged one.
// After a read that fails it leaves out none, and whoever needs that read meets the failure.
func (d *duplicates) thinUntagged(ctx context.Context, i *instance, alike []*instance) (kept []*instance, leftOut judge.Crowd) {
	if len(i.tags) > 0 || len(alike) <= 2*crowdSample {
		return alike, leftOut
	}
	userData := func(of *instance) (digest string, read bool) {
		if !d.pass.MayReadForWrite() {
			return "not compared", true
		}
		digest, err := d.userDataOf(ctx, of.id)
		return digest, err == nil
	}
	own, read := userData(i)
	if read && own == "" {
		return nil, leftOut // it is like nothing
	}
	census, err := d.readCensus(ctx)
	if !read || err != nil {
		return alike, leftOut
	}
	same := 0
	return lists.Where(alike, func(other *instance) bool {
		_, claimed := census.Claims[other.id]
		if len(other.tags) > 0 || claimed || !other.running() || other.batched || d.inBatch[other.id] || other.inFleet() ||
			other.launched.Sub(i.launched).Abs() > judge.LaunchWindow {
			return true
		}
		if theirs, read := userData(other); !read || theirs != own {
			return true
		}
		if same++; same > crowdSample {
			leftOut.All++
		}
		return same <= crowdSample
	}), leftOut
}
