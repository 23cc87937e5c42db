package engine

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

const (
	// leaseLife is how long a killed run keeps others from its findings. It has to cover only the journal, the last look and the call.
	leaseLife = time.Minute
	// leaseMargin is the least of a lease that must be left for the call to be sent.
	leaseMargin = 10 * time.Second
)

// lease reserves findings for one run's write. Those of one resource share a record, so a batch costs one conditional write.
type lease struct {
	// Token tells one write's lease from another's.
	Token string    `json:"holder"`
	Until time.Time `json:"until"`
	IDs   []string  `json:"ids"`
}

// resourceID stands for all of a rule's findings in one resource.
func resourceID(rule, resource string) string { return FindingID(rule, resource, "") }

func (f *Finding) resourceID() string { return resourceID(f.Rule, f.Resource) }

// changeLeases edits the leases of some resources that have not run out.
func (p *placeRun) changeLeases(ctx context.Context, resources []string, change func(resource string, leases []lease) []lease) error {
	return p.storedLeases(p.name).Update(ctx, resources, func(resource string, leases *[]lease) (time.Time, bool) {
		expires := p.Clock.Now()
		*leases = change(resource, slices.DeleteFunc(*leases, func(l lease) bool { return !l.Until.After(expires) }))
		for _, l := range *leases {
			expires = later(expires, l.Until)
		}
		return expires, true
	})
}

// takeLease reserves those of the write's findings that no other run has, and leaves the others waiting.
func (w *write) takeLease(ctx context.Context) error {
	// A last look that outlasted one lease gets a longer one.
	w.lease = lease{Token: rand.Text(), Until: w.Clock.Now().Add(leaseLife << (w.round - 1))}
	wanted, taken := map[string][]string{}, map[string]time.Time{}
	for _, f := range w.findings {
		wanted[f.resourceID()] = append(wanted[f.resourceID()], f.ID)
	}
	w.leasedIn = slices.Sorted(maps.Keys(wanted))
	err := w.changeLeases(ctx, w.leasedIn, func(resource string, leases []lease) []lease {
		own, theirs := w.lease, leased(leases)
		for _, id := range wanted[resource] {
			if taken[id] = theirs[id]; taken[id].IsZero() {
				own.IDs = append(own.IDs, id)
			}
		}
		if len(own.IDs) == 0 {
			return leases
		}
		return append(leases, own)
	})
	if err != nil {
		return err
	}
	w.findings = slices.DeleteFunc(slices.Clone(w.findings), func(f *Finding) bool {
		until := taken[f.ID]
		theirs := !until.IsZero()
		if theirs {
			f.conclude(Waiting, "another run is removing it",
				"Nothing to do: if that run has died, a run after "+text.Time(until)+" takes over.")
			f.Due, f.leased = until, true
		}
		return theirs
	})
	return nil
}

// returnLease may fail: the lease then runs out by itself.
func (w *write) returnLease(ctx context.Context) {
	ctx, cancel := evenIfInterrupted(ctx)
	defer cancel()
	_ = w.changeLeases(ctx, w.leasedIn, func(_ string, leases []lease) []lease {
		return slices.DeleteFunc(leases, func(l lease) bool { return l.Token == w.lease.Token })
	})
}

// leased maps findings to the ends of their leases.
func leased(leases []lease) map[string]time.Time {
	until := map[string]time.Time{}
	for _, l := range leases {
		for _, id := range l.IDs {
			until[id] = l.Until
		}
	}
	return until
}

func (p *placeRun) readLeases(ctx context.Context, rule, resource string) (map[string]time.Time, error) {
	leases, err := p.storedLeases(p.name).One(ctx, resourceID(rule, resource))
	return leased(leases), err
}

// waitForLeases returns the findings whose lease another run has given back. It waits at most as long as a lease lasts.
func (p *placeRun) waitForLeases(ctx context.Context) (released []*Finding) {
	const poll = 250 * time.Millisecond
	giveUp := p.Clock.Now().Add(leaseLife + poll)
	for _, held := range lists.GroupBy(p.where(func(f *Finding) bool { return f.leased }), (*Finding).resourceID) {
		for pause := poll; ; pause = min(2*pause, 2*time.Second) {
			until, err := p.readLeases(ctx, held[0].Rule, held[0].Resource)
			if err == nil && !slices.ContainsFunc(held, func(f *Finding) bool { return until[f.ID].After(p.Clock.Now()) }) {
				released = append(released, held...)
				break
			}
			if err != nil || p.Clock.Now().After(giveUp) || p.Clock.Sleep(ctx, pause) != nil {
				break
			}
		}
	}
	return released
}
