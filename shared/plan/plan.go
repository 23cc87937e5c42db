// Package plan holds the file that scan --out writes and apply reads.
package plan

import (
	"cmp"
	"strings"
	"time"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/text"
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
	// Account is set if the resource lies in another account or subscription than the place.
	Account    string `json:"account,omitempty"`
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
