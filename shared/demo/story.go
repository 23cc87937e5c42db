// Package demo plays public incidents, under made-up names, on the simulator. Every finding and state that it shows is read from the run.
package demo

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim/stage"
	"cloudjanitor/shared/text"
)

// Story is one incident as it was played.
type Story struct {
	Name       string   `json:"name"`
	Background string   `json:"background"`
	Before     []string `json:"before"`
	// Events are the signals that were decoded, each with what the janitor made of it at the time.
	Events   []string         `json:"events"`
	Findings []engine.Finding `json:"findings"`
	Errors   []string         `json:"errors"`
	After    []string         `json:"after"`
	// Spared are the findings about the look-alike.
	Spared []engine.Finding `json:"spared"`
	// Review is what janitor clean showed before its question.
	Review *engine.Review `json:"-"`
	Undo   string         `json:"undo,omitempty"`
	// Limit says what the janitor can only diagnose.
	Limit string `json:"limit,omitempty"`
}

type incident struct {
	name string
	play func(*Story)
}

func incidents() []incident {
	return []incident{
		{"dead-master", deadMaster}, {"recovery-drill", recoveryDrill}, {"double-launch", doubleLaunch}, {"ghost-scale-set", ghostScaleSet},
		{"spot-in-availability-set", spotInAvailabilitySet}, {"missing-routes", missingRoutes}, {"stale-name", staleName},
		{"shared-network", sharedNetwork}, {"central-ingress", centralIngress}, {"deleted-cluster", deletedCluster},
		{"first-clean", firstClean},
	}
}

// Names lists the incidents.
func Names() (names []string) {
	for _, i := range incidents() {
		names = append(names, i.name)
	}
	return names
}

// Play runs the named incidents, or all of them. The start of a name will do.
func Play(names ...string) ([]Story, error) {
	chosen := incidents()
	for _, name := range names {
		tidy := strings.ToLower(strings.ReplaceAll(name, " ", "-"))
		if chosen = slices.DeleteFunc(chosen, func(i incident) bool { return !strings.HasPrefix(i.name, tidy) }); len(chosen) != 1 {
			return nil, fmt.Errorf("there is no incident %q; the incidents are %s", name, strings.Join(Names(), ", "))
		}
	}
	stories := make([]Story, len(chosen))
	for n, i := range chosen {
		stories[n] = Story{Name: i.name, Errors: []string{}, Findings: []engine.Finding{}, Spared: []engine.Finding{}}
		i.play(&stories[n])
	}
	return stories, nil
}

// deliver hands an event to the janitor, and notes its signals and the first answer.
func (story *Story) deliver(s *stage.Stage, payload []byte) engine.Report {
	at := s.Time.Now().Format("15:04:05")
	r := s.Replay(payload)
	for _, signal := range event.DecodeBytes(payload).Signals {
		story.Events = append(story.Events,
			fmt.Sprintf("%s %s: %s. %s", at, signal.Kind, armid.ShortName(signal.Resource), report.Total(r)))
	}
	return r
}

// later sweeps as each wait ends, and takes the last run's findings as the outcome. Those that mention lookAlike are the spared ones.
func (story *Story) later(s *stage.Stage, r engine.Report, lookAlike string) {
	for again := true; again; {
		from := s.Time.Now()
		for _, f := range r.Findings {
			s.Wait(f.Due.Sub(s.Time.Now()))
		}
		waited := s.Time.Now().Sub(from).Round(time.Minute)
		story.Errors = append(story.Errors, r.Errors...)
		r = s.Sweep()
		line := fmt.Sprintf("%s later, a sweep. %s", text.Duration(waited), report.Total(r))
		// A duplicate is stopped first, and waits again.
		stop := slices.IndexFunc(r.Findings, func(f engine.Finding) bool { return f.Written && f.Outcome == engine.Waiting })
		if again = stop >= 0; again {
			line += " It stops " + r.Findings[stop].Item + ", which " + r.Undo + " would start again."
		}
		story.Events = append(story.Events, line)
	}
	story.conclude(r, lookAlike)
}

func (story *Story) conclude(r engine.Report, lookAlike string) {
	story.Errors = append(story.Errors, r.Errors...)
	for _, f := range r.Findings {
		if strings.Contains(f.Item+f.Name, lookAlike) {
			story.Spared = append(story.Spared, f)
		} else {
			story.Findings = append(story.Findings, f)
		}
	}
}

// Show lays the story out for a terminal.
func (story Story) Show(p *report.Page) {
	p.Heading("=== " + story.Name + " ===")
	p.Line("", story.Background)
	list := func(title string, lines []string) {
		p.Heading(title)
		for _, line := range lines {
			p.Line("  ", line)
		}
	}
	list("BEFORE", story.Before)
	if p.Evidence = story.Review == nil; p.Evidence {
		list("EVENTS", slices.Concat(story.Events, story.Errors))
		p.Findings(story.Findings)
	} else {
		p.Heading("$ janitor clean")
		p.Offer(*story.Review)
		p.Line("", report.Question(story.Review.Offer.Items)+" [y/N] y")
		p.Report(engine.Report{Findings: story.Findings, Errors: story.Errors, Undo: story.Undo})
	}
	list("AFTER", story.After)
	p.Heading("SPARED, THOUGH IT LOOKS ALIKE")
	for _, f := range story.Spared {
		p.Line("  ", text.Title(f.Name, f.Item)+" is "+string(f.Outcome)+": "+f.Reason+".")
	}
	if story.Limit != "" {
		list("WHAT THE JANITOR CAN ONLY DIAGNOSE", []string{story.Limit})
	}
}

// Write adds the story to a document.
func (story Story) Write(m *report.Markdown) {
	m.Heading(story.Name)
	m.Paragraph(story.Background + " " + story.Limit)
	m.List("Before", story.Before)
	m.List("Events", story.Events)
	m.Report(engine.Report{Findings: slices.Concat(story.Findings, story.Spared), Errors: story.Errors})
	m.List("After", story.After)
}
