package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/textio"
)

// The manual commands.
const (
	Scan     = "scan"
	Backfill = "backfill"
)

// Manual is a request made by hand.
type Manual struct {
	Command string   `json:"command"`
	Apply   bool     `json:"apply,omitempty"`
	Since   string   `json:"since,omitempty"`
	Only    []string `json:"only,omitempty"`
	// Enforce can narrow what the deployment enforces, and never widen it.
	Enforce []string `json:"enforce,omitzero"`
	// Hop counts the invocations of a backfill that has outlasted one.
	Hop int `json:"hop,omitempty"`
}

// ParseManual reports whether a payload is a manual request and, if so, what is wrong with it.
func ParseManual(payload []byte) (m Manual, is bool, err error) {
	var probe struct {
		Command *json.RawMessage `json:"command"`
	}
	// What is not one JSON object is for the decoder of events to judge.
	if is = bytes.Contains(payload, []byte(`"command"`)) && json.Unmarshal(payload, &probe) == nil && probe.Command != nil; !is {
		return m, false, nil
	}
	if err := textio.DecodeStrictly(payload, &m); err != nil {
		return m, true, fmt.Errorf("the request is not valid (%w); its keys are command, apply, since, only and enforce", err)
	}
	switch {
	case m.Command != Scan && m.Command != Backfill:
		return m, true, fmt.Errorf("unknown command %q; the commands are scan and backfill", m.Command)
	case m.Command == Scan && m.Since != "":
		return m, true, errors.New("since goes with backfill, not with scan")
	case m.Hop < 0 || m.Hop > maxHops:
		return m, true, fmt.Errorf("hop %d is out of range; leave it out", m.Hop)
	case m.Only != nil && len(m.Only) == 0:
		return m, true, errors.New("only names no finding; leave it out to act on all")
	}
	if m.Only, err = config.FindingIDs("only", m.Only); err != nil || m.Enforce == nil {
		return m, true, err
	}
	names, err := config.RuleNames(m.Enforce)
	m.Enforce = append([]string{}, names...)
	return m, true, err
}

// Start is when a backfill's window begins.
func (m Manual) Start(now time.Time) (time.Time, error) {
	return config.ParseSince(cmp.Or(m.Since, "7d"), now)
}

// Manual runs a request and returns its report.
func (w *Worker) Manual(ctx context.Context, deadline time.Time, m Manual) (engine.Report, error) {
	since, err := m.Start(w.Engine.Clock.Now())
	if err != nil {
		return engine.Report{}, err
	}
	ctx, cancel := w.Bounded(ctx, deadline)
	defer cancel()
	request := engine.Request{
		Signals: w.Engine.Everything(), Apply: m.Apply, Only: m.Only, OnlyEnforce: m.Enforce, Deadline: deadline, InFunction: true,
		Continues: m.Hop > 0,
	}
	var report engine.Report
	unfinished := false
	if m.Command == Backfill {
		report, unfinished = w.Engine.Backfill(ctx, since, request)
	} else {
		report = w.Engine.Run(ctx, request)
	}
	switch {
	case unfinished && w.Queue != nil && m.Hop < maxHops:
		m.Hop++
		if err := w.Defer(ctx, m); err != nil {
			report.Errors = append(report.Errors, "the rest of the backfill could not be queued: "+err.Error())
		} else {
			report.Notes = append(report.Notes, "the rest of the backfill is queued, and its findings will be in the log")
		}
	case m.Apply && m.Only == nil && m.Enforce == nil:
		// A follow-up has the deployment's whole permission, so a narrower request gets none.
		w.followUp(ctx, &report, []event.Work{{Signals: request.Signals, Depth: m.Hop}})
	}
	if m.Apply && len(w.Engine.Config.Enforce) == 0 {
		report.Notes = append(report.Notes, "no rule is enforced, so apply changes nothing; turn one on with its deployment parameter")
	}
	w.publish(ctx, report)
	return report, nil
}

// Defer queues a request for another invocation.
func (w *Worker) Defer(ctx context.Context, m Manual) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return w.Queue.Send(ctx, body, 0)
}
