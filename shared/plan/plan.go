// Package plan holds the file that scan --out writes and apply reads.
package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/text"
	"cloudjanitor/shared/textio"
)

const (
	// Version is that of the file's format.
	Version = 1
	maxSize = 64 << 20
)

// Plan is a reviewed list of removals. It carries no settings and no proof that is trusted: it only says what may be proven again.
type Plan struct {
	Version int       `json:"version"`
	Created time.Time `json:"created"`
	// State is the one whose ledger and grace timers the proofs rest on.
	State    State    `json:"state,omitzero"`
	Warnings []string `json:"warnings,omitempty"`
	// Items that cannot be undone come first.
	Items []Item `json:"items"`
}

// State tells one state from another, even at the same path on another machine.
type State struct {
	Location string `json:"location"`
	ID       string `json:"id"`
}

// Item is one removal, with the reasons for its reviewer.
type Item struct {
	// Summary says in one sentence what will be done, to what, where, and whether it can be undone.
	Summary string `json:"summary,omitempty"`
	ID      string `json:"id"`
	Name    string `json:"name"`
	event.Ref
	Action     string `json:"action,omitempty"`
	Reversible *bool  `json:"reversible,omitempty"`
	// Sources are what its proof consulted besides the cloud.
	Sources  []string `json:"sources,omitempty"`
	Reason   string   `json:"reason"`
	Evidence []string `json:"evidence"`
}

// CanBeUndone goes by the catalogue, since a plan's own word can be edited.
func (item Item) CanBeUndone() bool {
	cloud, _, _ := strings.Cut(item.Place, "/")
	write := catalog.Find(item.Rule).On(cloud).Write
	return write.Reversible && (item.Action == "" || item.Action == write.Action)
}

// Describe gives the item's summary from the fields that apply acts on.
func (item Item) Describe() string {
	cloud, _, _ := strings.Cut(item.Place, "/")
	action := cmp.Or(item.Action, catalog.Find(item.Rule).On(cloud).Write.Action)
	what := action + " " + text.Title(item.Name, item.Item) + ", in " + text.Place(item.Place)
	if item.CanBeUndone() {
		return what + "; janitor undo puts it back"
	}
	if write := catalog.Find(item.Rule).On(cloud).Write; write.Terminates && action != write.Action {
		return what + "; janitor undo starts it again, but the termination that follows CANNOT BE UNDONE"
	}
	return what + "; this CANNOT BE UNDONE"
}

// Read reads a plan as an editor or a shell may have saved it.
func Read(r io.Reader) (Plan, error) {
	data, err := textio.ReadAll(r, maxSize)
	if err != nil {
		return Plan{}, err
	}
	data = textio.StripComments(data)
	var head struct {
		Version int             `json:"version"`
		Items   json.RawMessage `json:"items"`
	}
	switch err := json.Unmarshal(data, &head); {
	case head.Version > Version:
		return Plan{}, fmt.Errorf("the plan has version %d and this janitor reads version %d: upgrade it", head.Version, Version)
	case err != nil:
		return Plan{}, fmt.Errorf("line %d: not a plan: %w", lineOf(err, data), textio.JSONError(err))
	case head.Version != Version || head.Items == nil:
		return Plan{}, errors.New("not a plan: it needs a version and items, as `janitor scan --out` writes them")
	}
	var whole struct {
		Plan
		Items []json.RawMessage `json:"items"`
	}
	if err := textio.DecodeStrictly(data, &whole); err != nil {
		return Plan{}, fmt.Errorf("not a plan: %w", err)
	}
	whole.Plan.Items = make([]Item, len(whole.Items))
	for i, raw := range whole.Items {
		if whole.Plan.Items[i], err = readItem(raw); err != nil {
			return Plan{}, fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return whole.Plan, nil
}

func lineOf(err error, data []byte) int {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = wrong.Offset
	}
	return 1 + bytes.Count(data[:offset], []byte("\n"))
}

func readItem(raw []byte) (item Item, err error) {
	// A reviewer who adds "skip": true must hear that it means nothing.
	if err := textio.DecodeStrictly(raw, &item); err != nil {
		return item, err
	}
	rules, err := config.RuleNames([]string{item.Rule})
	if err != nil {
		return item, err
	}
	if len(rules) == 0 || item.Place == "" || item.Resource == "" {
		return item, errors.New("it needs a rule, a place and a resource")
	}
	item.Rule = rules[0]
	for _, field := range []*string{&item.ID, &item.Action, &item.Place, &item.Owner} {
		*field = strings.ToLower(*field)
	}
	if strings.HasPrefix(item.Place, string(event.AWS)) {
		item.Item = strings.ToLower(item.Item)
		if !strings.HasPrefix(item.Resource, "arn:") {
			return item, errors.New("its resource is not an ARN; letter case matters in one")
		}
	}
	return item, nil
}
