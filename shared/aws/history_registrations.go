package aws

import (
	"context"
	"slices"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

const registerTargets = "RegisterTargets"

// findRegistrations goes by group if they are more than a page. An account's controllers may register thousands an hour in others.
func (v *view) findRegistrations(ctx context.Context, targets []*soughtTarget, since time.Time) error {
	var sample event.Signal
	all := engine.Search{What: "CloudTrail's registrations", Read: v.callsNamed(registerTargets)}
	first := engine.Search{What: all.What, OnePage: true}
	first.Read = func(ctx context.Context, from, to time.Time, take func([]event.Signal, time.Time) bool) error {
		return all.Read(ctx, from, to, func(page []event.Signal, oldest time.Time) bool {
			if len(page) > 0 {
				sample = page[0]
			}
			return take(page, oldest)
		})
	}
	open, err := v.searchRegistrations(ctx, first, targets, since)
	if err != nil || len(open) == 0 {
		return err
	}
	if filed, err := v.filedByGroup(ctx, sample); err != nil {
		return err
	} else if !filed {
		_, err = v.searchRegistrations(ctx, all, open, since)
		return err
	}
	groups := lists.GroupBy(open, func(t *soughtTarget) string { return t.Resource })
	v.pass.ExpectPages(len(groups), "CloudTrail's records of "+text.Count(len(groups), "target group"), "when their targets came there")
	for _, of := range groups {
		search := engine.Search{What: "CloudTrail's records of " + of[0].Name, Read: v.filedUnder(of[0].Resource)}
		if _, err := v.searchRegistrations(ctx, search, of, since); err != nil {
			return err
		}
	}
	return nil
}

// searchRegistrations returns the targets for which the search stopped too early.
func (v *view) searchRegistrations(
	ctx context.Context, search engine.Search, targets []*soughtTarget, since time.Time,
) (open []*soughtTarget, err error) {
	search.For = "when " + text.Count(len(targets), "target") + " came there"
	search.Questions = lists.Map(targets, func(t *soughtTarget) *engine.Question {
		entry := t.InLedger()
		return &engine.Question{Key: "registration of " + t.Item + " in " + t.Resource, Since: since, Matches: func(s event.Signal) bool {
			return s.Kind == event.Registered && s.Resource == t.Resource && entries.RegistrationIn(s).IsOf(t.Resource, entry)
		}}
	})
	err = v.pass.Search(ctx, search)
	for i, q := range search.Questions {
		if found := q.Found(); q.Open {
			open = append(open, targets[i])
		} else if len(found) > 0 {
			targets[i].registration = &found[0]
		}
	}
	return open, err
}

// filedByGroup asks for a record that is known to exist by its group's ARN. AWS does not document that it can be found so.
func (v *view) filedByGroup(ctx context.Context, known event.Signal) (filed bool, err error) {
	from, to := known.Time.Add(-time.Second), known.Time.Add(time.Second)
	err = v.filedUnder(known.Resource)(ctx, from, to, func(page []event.Signal, _ time.Time) bool {
		filed = slices.ContainsFunc(page, func(s event.Signal) bool { return s.Kind == event.Registered })
		return !filed
	})
	return filed, err
}
