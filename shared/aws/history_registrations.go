package aws

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
)

// A backfill has learned who held each address. Only a target's RegisterTargets record shows whether it was made for that machine.

const registerTargets = "RegisterTargets"

// registrationSearch finds the latest registration of each of some targets.
type registrationSearch struct {
	*view
	// sought are those that have none yet, by group.
	sought map[string][]*foundTarget
	found  []ledger.Registration
}

// lookUpRegistrations finds when the targets that point at a dead machine's address were last registered.
func (v *view) lookUpRegistrations(ctx context.Context, targets []*foundTarget) ([]ledger.Registration, error) {
	s := &registrationSearch{view: v, sought: map[string][]*foundTarget{}}
	for _, t := range targets {
		// Pods take over dead nodes' addresses all the time, and what passes its checks there is theirs.
		last := v.ledger.LastToHave(t.InLedger().Address)
		if inUse := last != nil && last.Alive() && t.Entry.Data.healthy(); !inUse && !s.earliest(t).IsZero() {
			s.sought[t.Container.Resource] = append(s.sought[t.Container.Resource], t)
		}
	}
	if len(s.sought) == 0 {
		return nil, nil
	}
	err := s.run(ctx)
	if len(s.sought) > 0 && !v.pass.HasTimeFor(0) {
		v.pass.Note("the run had no time to find every target's registration in CloudTrail, so some may lack an owner; " +
			"the command line has no such limit")
	}
	return s.found, err
}

// earliest is how far back a registration can bear on whose the target is. It is zero if no dead machine had its address.
func (s *registrationSearch) earliest(t *foundTarget) (from time.Time) {
	for _, m := range s.ledger.MachinesThatHad(t.InLedger().Address) {
		h, _ := m.Holding(t.InLedger().Address)
		switch {
		case m.Alive():
		case !m.OnlyHistory():
			// Unless it is shown to be older than this machine, the target counts as the machine's.
			return s.Clock.Now().Add(-engine.AuditRetention)
		case from.IsZero() || h.Since.Before(from):
			from = h.Since
		}
	}
	return from
}

// run goes by group if it can. An account's controllers may register thousands of targets an hour in others.
func (s *registrationSearch) run(ctx context.Context) error {
	var sample *event.Signal
	more, err := s.search(ctx, types.LookupAttributeKeyEventName, registerTargets, s.allSought(), func(page []event.Signal) bool {
		if len(page) > 0 {
			sample = &page[0]
		}
		return sample == nil
	})
	if err != nil || !more || len(s.sought) == 0 || sample == nil {
		return err
	}
	filed, err := s.filedByGroup(ctx, *sample)
	if err != nil {
		return err
	}
	always := func([]event.Signal) bool { return true }
	if !filed {
		_, err := s.search(ctx, types.LookupAttributeKeyEventName, registerTargets, s.allSought(), always)
		return err
	}
	groups := slices.Sorted(maps.Keys(s.sought))
	for n, arn := range groups {
		s.pass.Progress("target groups looked up in CloudTrail", n, len(groups))
		if _, err := s.search(ctx, types.LookupAttributeKeyResourceName, arn, s.sought[arn], always); err != nil || !s.pass.HasTimeFor(0) {
			return err
		}
	}
	return nil
}

func (s *registrationSearch) allSought() []*foundTarget {
	return slices.Concat(slices.Collect(maps.Values(s.sought))...)
}

// filedByGroup asks for a record that is known to exist by its group's ARN. AWS does not document that it can be found so.
func (s *registrationSearch) filedByGroup(ctx context.Context, known event.Signal) (filed bool, err error) {
	q := trailQuery{types.LookupAttributeKeyResourceName, known.Resource, known.Time.Add(-time.Second), known.Time.Add(time.Second)}
	_, err = s.lookUp(ctx, q, s.pass.Note, func(page []event.Signal, _ time.Time) (bool, error) {
		filed = slices.ContainsFunc(page, func(signal event.Signal) bool { return signal.Kind == event.Registered })
		return !filed, nil
	})
	return filed, err
}

// search reads back from now until each of the targets has a registration, or goOn says no. It reports whether pages were left.
func (s *registrationSearch) search(
	ctx context.Context, key types.LookupAttributeKey, value string, targets []*foundTarget, goOn func([]event.Signal) bool,
) (more bool, err error) {
	q := trailQuery{key, value, slices.MinFunc(lists.Map(targets, s.earliest), time.Time.Compare), s.Clock.Now()}
	groups := lists.Distinct(lists.Map(targets, func(t *foundTarget) string { return t.Container.Resource }))
	return s.lookUp(ctx, q, s.pass.Note, func(page []event.Signal, _ time.Time) (bool, error) {
		page = lists.Where(page, func(signal event.Signal) bool { return signal.Kind == event.Registered })
		for _, signal := range page {
			s.take(entries.RegistrationIn(signal))
		}
		open := slices.ContainsFunc(groups, func(arn string) bool { return s.sought[arn] != nil })
		return open && goOn(page) && s.pass.HasTimeFor(0), nil
	})
}

func (s *registrationSearch) take(r ledger.Registration) {
	before := s.sought[r.Container]
	left := lists.Where(before, func(t *foundTarget) bool { return !r.IsOf(t.Container.Resource, t.InLedger()) })
	if len(left) < len(before) {
		s.found = append(s.found, r)
	}
	if s.sought[r.Container] = left; len(left) == 0 {
		delete(s.sought, r.Container)
	}
}
