package aws

import (
	"cmp"
	"context"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

const (
	terminateInstances = "TerminateInstances"
	spotEviction       = "BidEvictedEvent"
	// pagesForAnEnd is enough, since little names an instance after its end. Before it come its credentials, 50 records a day.
	pagesForAnEnd = 4
	// endsPerPage is how many instances a page of all terminations must stand to explain, to be tried before each is asked for.
	endsPerPage = 4
)

func isEnd(s event.Signal) bool { return s.Kind == event.Leaving || s.Kind == event.Gone }

func (n network) SearchEnds(ctx context.Context, machines []string) error {
	ends, err := n.findEnds(ctx, machines, nil)
	n.learnEnds(ends)
	return err
}

func (v *view) learnEnds(ends map[string]time.Time) {
	for id, at := range ends {
		v.ledger.LoggedEnd(id, at)
		v.recordInstance(id, v.instances[id])
	}
}

// findEnds returns when CloudTrail says that these instances ended. One that shut itself down has no such record.
func (v *view) findEnds(ctx context.Context, ids []string, launches []event.Signal) (map[string]time.Time, error) {
	ends, launched := map[string]time.Time{}, lists.ToMap(launches, func(s event.Signal) (string, time.Time) { return s.Resource, s.Time })
	ids = lists.Where(lists.SortedSet(ids), func(id string) bool {
		m := v.ledger.Machine(id)
		return isInstanceID(id) && !v.instances[id].present() && (m == nil || m.DiedAt.IsZero() && m.AuditLogEndAt.IsZero())
	})
	search := func(where, what string, read trailReader, of []string, maxPages int) error {
		of = lists.Where(of, func(id string) bool { return ends[id].IsZero() })
		questions := lists.Map(of, func(id string) *engine.Question {
			return &engine.Question{
				Key: "end of " + id + " under " + where, Since: cmp.Or(launched[id], v.pass.OldestLogged()), MaxPages: maxPages,
				Matches: func(s event.Signal) bool { return isEnd(s) && s.Resource == id },
			}
		})
		err := v.pass.Search(ctx, engine.Search{
			What: what, For: "when " + text.Count(len(of), "instance") + " ended", Questions: questions, Read: read,
		})
		for i, q := range questions {
			if found := q.Found(); len(found) > 0 {
				ends[of[i]] = found[0].Time
			}
		}
		return err
	}
	if pages := len(ids) / endsPerPage; pages > 0 {
		if err := search(terminateInstances, "CloudTrail's terminations", v.callsNamed(terminateInstances), ids, pages); err != nil {
			return ends, err
		}
	}
	v.pass.ExpectPages(len(ids)-len(ends), "CloudTrail's records of "+text.Count(len(ids)-len(ends), "instance"), "when they ended")
	for _, id := range ids {
		if err := search(id, "CloudTrail's records of "+id, v.filedUnder(id), []string{id}, pagesForAnEnd); err != nil {
			return ends, err
		}
	}
	// AWS does not say that an eviction is filed under its instances.
	return ends, search(spotEviction, "CloudTrail's Spot evictions", v.callsNamed(spotEviction), ids, 0)
}

// searchesSince returns how far back launches and registrations are looked for. They can be much older than the window,
// so that is all the way if an instance of which nothing is known has ended within it.
func (v *view) searchesSince(ctx context.Context) (time.Time, error) {
	// Where so many instances end, one of them is unknown.
	const maxPages = 5
	since, oldest := v.pass.HistorySince(), v.pass.OldestLogged()
	if since.Sub(oldest) < time.Hour {
		return oldest, nil
	}
	for _, call := range []string{terminateInstances, spotEviction} {
		q := &engine.Question{
			Key: "any unknown " + call, Since: since, MaxPages: maxPages,
			Matches: func(s event.Signal) bool {
				m := v.ledger.Machine(s.Resource)
				return isEnd(s) && (m == nil || len(m.Holdings) == 0 || m.OnlyHistory())
			},
		}
		search := engine.Search{
			What: "CloudTrail's terminations", For: "what ended", Questions: []*engine.Question{q}, Read: v.callsNamed(call),
		}
		if err := v.pass.Search(ctx, search); err != nil {
			return since, err
		}
		if found := q.Found(); len(found) > 0 && !found[0].Time.Before(since) {
			v.pass.Note("instances ended in those days, so launches and registrations were looked for back to " +
				oldest.Format(time.DateOnly))
			return oldest, nil
		}
	}
	return since, nil
}
