package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"cloudjanitor/shared/engine"
)

const pagerDuty = "pagerduty"

type pagerEvent struct {
	RoutingKey string        `json:"routing_key"`
	Action     string        `json:"event_action"`
	DedupKey   string        `json:"dedup_key"`
	Payload    *pagerPayload `json:"payload,omitempty"`
}

type pagerPayload struct {
	Summary  string `json:"summary"`
	Source   string `json:"source"`
	Severity string `json:"severity"`
	Details  struct {
		Findings []string `json:"findings,omitempty"`
	} `json:"custom_details"`
}

func (m Message) forPagerDuty(key string) ([]byte, error) {
	payload := &pagerPayload{Summary: m.Title(), Source: m.sender(), Severity: "info"}
	payload.Details.Findings = m.paragraphs(findingsShown)
	if len(m.findings) > 0 {
		troubled := slices.ContainsFunc(m.findings, func(f engine.Finding) bool { return f.Outcome.Troubled() })
		payload.Severity = map[bool]string{true: "error", false: "warning"}[troubled]
	}
	return json.Marshal(pagerEvent{key, "trigger", m.id, payload})
}

func (r receiver) resolve(ctx context.Context, dedupKey string) error {
	return r.post(ctx, "application/json", "", func(key string) ([]byte, error) {
		return json.Marshal(pagerEvent{RoutingKey: key, Action: "resolve", DedupKey: dedupKey})
	})
}

// incident is one that is open. A message opens one for all of its findings, so that a thousand failures page once.
type incident struct {
	Key string `json:"key"`
	// Findings has the IDs in each place, and Sent the names of the records that say they were sent.
	Findings map[string][]string `json:"findings"`
	Sent     []string            `json:"sent"`
}

func newIncident(key string, items []item) incident {
	open := incident{Key: key, Findings: map[string][]string{}, Sent: names(items)}
	for _, it := range items {
		open.Findings[it.Finding.Place] = append(open.Findings[it.Finding.Place], it.Finding.ID)
	}
	return open
}

// resolveFinished looks at the incidents in the places that the run has read.
func (r receiver) resolveFinished(ctx context.Context, report engine.Report) error {
	// PagerDuty takes about 120 events a minute, and later runs resolve the rest.
	mostResolved := 20
	incidents, err := r.incidents().All(ctx)
	for _, open := range incidents {
		concerned := slices.ContainsFunc(report.Scanned, func(s engine.Scanned) bool { return open.Findings[s.Place] != nil })
		if !concerned || mostResolved == 0 {
			continue
		}
		over, err := r.isOver(ctx, open, report)
		if over {
			mostResolved--
			err = r.resolve(ctx, open.Key)
		}
		// Trouble that comes back pages again.
		if over && (err == nil || isFinal(err)) {
			err = cmp.Or(err, r.Engine.Store.Delete(ctx, append(r.sent().Keys(open.Sent...), r.incidents().Keys(open.Key)...)...))
		}
		if err != nil {
			return err
		}
	}
	return err
}

// isOver reports whether none of the incident's findings still has an outcome that pages.
func (r receiver) isOver(ctx context.Context, open incident, report engine.Report) (bool, error) {
	// A failure that one sweep cannot read is not mended, though it would open no incident.
	lasts := func(f engine.Finding) bool { return r.wants(f) || len(r.Outcomes) == 0 && f.Outcome.Troubled() }
	for _, place := range slices.Sorted(maps.Keys(open.Findings)) {
		ids := open.Findings[place]
		if slices.ContainsFunc(report.Findings, func(f engine.Finding) bool { return lasts(f) && slices.Contains(ids, f.ID) }) {
			return false, nil
		}
		stored, err := r.Engine.OpenFindings(ctx, place)
		if err != nil || slices.ContainsFunc(stored, func(f engine.OpenFinding) bool {
			return lasts(f.Finding) && slices.Contains(ids, f.ID)
		}) {
			return false, err
		}
	}
	return true, nil
}
