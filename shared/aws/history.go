package aws

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// Only a target's registration shows that it was made for a machine which history alone knows. So a backfill finds that first,
// then the launches on its address back to the one before it, and then when that machine ended.

const (
	// pagesWithoutRegistration are read for a target that no launch could then own. They may still name its address's last holder.
	pagesWithoutRegistration = 5
)

// soughtTarget is one whose owner is in doubt, with what CloudTrail has shown of it.
type soughtTarget struct {
	*foundTarget
	registration *event.Signal
	// launches are those on its address, the newest first.
	launches []event.Signal
}

// history is the rule's entries.Source.History.
func (g targetGroups) history(ctx context.Context, inDoubt []*foundTarget) (registrations []ledger.Registration, err error) {
	// A pod's address is in no launch record.
	g.prefetchTags(ctx, nil, lists.Distinct(lists.Map(inDoubt, func(t *foundTarget) *groupContainer { return t.Container })))
	targets := lists.Pick(inDoubt, func(t *foundTarget) (*soughtTarget, bool) {
		return &soughtTarget{foundTarget: t}, t.Owner != "" || !isOfPods(g.tags[t.Resource].tags)
	})
	if len(targets) == 0 {
		return nil, nil
	}
	since := g.pass.OldestLogged()
	if !slices.ContainsFunc(targets, func(t *soughtTarget) bool { return t.Owner != "" }) {
		since, err = g.searchesSince(ctx)
	}
	if err == nil {
		err = g.findRegistrations(ctx, targets, since)
	}
	if err == nil {
		err = g.findLaunches(ctx, lists.Where(targets, g.mayHavePredecessor), since)
	}
	if err == nil {
		err = g.learnMachines(ctx, targets)
	}
	if err != nil {
		return nil, err
	}
	for _, t := range lists.Where(targets, func(t *soughtTarget) bool { return t.registration != nil }) {
		g.registered[g.pass.ID(t.Thing)] = t.registration.Time
		registrations = append(registrations, entries.RegistrationIn(*t.registration))
	}
	return registrations, nil
}

// mayHavePredecessor leaves out a target that has an owner, and one whose address is held unless it is older than that holder.
func (v *view) mayHavePredecessor(t *soughtTarget) bool {
	if t.Facts.Holder.Label == "" {
		return t.Owner == ""
	}
	holder := v.ledger.LastToHave(t.InLedger().Address)
	return t.registration != nil && (holder == nil || !holder.Alive() || t.registration.Time.Before(holder.BornAt.Truncate(time.Second)))
}

// findLaunches goes by subnet, since CloudTrail files no launch under its address.
func (v *view) findLaunches(ctx context.Context, targets []*soughtTarget, since time.Time) error {
	if len(targets) == 0 {
		return nil
	}
	networks, err := v.everyVPC(ctx)
	if err != nil {
		return err
	}
	subnetOf := func(t *soughtTarget) string { return networks[t.Entry.Network].subnetOf(t.Entry.IP) }
	for _, of := range lists.GroupBy(lists.Where(targets, func(t *soughtTarget) bool { return subnetOf(t) != "" }), subnetOf) {
		questions := lists.Map(of, func(t *soughtTarget) *engine.Question { return launchesOf(t, since) })
		err := v.pass.Search(ctx, engine.Search{
			What: "the launches in " + subnetOf(of[0]), For: "whose " + text.Count(len(of), "target") + " there were",
			Questions: questions, Read: v.filedUnder(subnetOf(of[0])),
		})
		if err != nil {
			return err
		}
		for i, q := range questions {
			of[i].launches = q.Found()
		}
	}
	return nil
}

func launchesOf(t *soughtTarget, since time.Time) *engine.Question {
	address := t.InLedger().Address
	q := &engine.Question{
		Key: "launches on " + address.Key(), Since: since, MaxPages: pagesWithoutRegistration,
		Matches: func(s event.Signal) bool {
			return s.Launch != nil && slices.ContainsFunc(s.Launch.Holdings, func(h event.Holding) bool {
				return h.VPC == address.Network && h.Prefix.Contains(address.IP)
			})
		},
	}
	if t.registration == nil {
		return q
	}
	at, free := t.registration.Time, t.Facts.Holder.Label == ""
	q.Key, q.MaxPages = fmt.Sprint(q.Key, " back to ", at.Unix(), " while free is ", free), 0
	// A member of a fleet inherits nothing, so who had a free address before it makes no difference.
	q.Answers = func(s event.Signal) bool { return !s.Time.After(at) || free && s.Launch.InFleet }
	return q
}

// learnMachines tells the ledger only once the ends are known too. Without its end, a machine would own a target that was made after it.
func (v *view) learnMachines(ctx context.Context, targets []*soughtTarget) error {
	var launches []event.Signal
	var mayOwn []string
	for _, t := range targets {
		if n := len(t.launches); n > 0 {
			launches, mayOwn = append(launches, t.launches...), append(mayOwn, t.launches[0].Resource, t.launches[n-1].Resource)
		}
		if t.registration != nil {
			mayOwn = append(mayOwn, v.ledger.IDsThatHad(t.InLedger().Address)...)
		}
	}
	// A launch may be newer than the sweep's list.
	err := v.describe(ctx, lists.Map(launches, func(s event.Signal) string { return s.Resource })...)
	if err != nil {
		return err
	}
	ends, err := v.findEnds(ctx, mayOwn, launches)
	if err != nil {
		return err
	}
	for _, s := range launches {
		v.learnLaunch(s)
		v.recordInstance(s.Resource, v.instances[s.Resource])
	}
	v.learnEnds(ends)
	return nil
}
