package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"cloudjanitor/shared/record"
	"cloudjanitor/shared/state"
)

const (
	journalPartition = "journal"
	// lastPartition holds each finding's last removal, for the once guard and for undo.
	lastPartition = "last"
	journalLife   = 400 * 24 * time.Hour
	keyTime       = "20060102T150405.000000000Z"
)

// Result is how a journalled write ended.
type Result string

// The results.
const (
	// Unrecorded is a write that may or may not have been made: its process died, or could not read it back.
	Unrecorded Result = "unrecorded"
	Done       Result = "done"
	NoEffect   Result = "no-effect"
	NotMade    Result = "not-made"
)

// Entry is one write in the journal.
type Entry struct {
	Key  string    `json:"key"`
	Time time.Time `json:"time"`
	// Answered is when the provider replied, if it did.
	Answered time.Time `json:"answered,omitzero"`
	Actor    string    `json:"actor"`
	// Undo marks the putting back of Change.
	Undo  bool   `json:"undo,omitempty"`
	Rule  string `json:"rule"`
	Place string `json:"place"`
	Name  string `json:"name"`
	Change
	Reason    string   `json:"reason"`
	Evidence  []string `json:"evidence"`
	Owner     string   `json:"owner,omitempty"`
	OwnerName string   `json:"ownerName,omitempty"`
	Result    Result   `json:"result"`
	Detail    string   `json:"detail,omitempty"`
	// Spent marks a repair that has had its one try.
	Spent bool `json:"spent,omitempty"`
}

func (e *Engine) stamp(entry Entry) Entry {
	entry.Time, entry.Actor, entry.Result = e.Clock.Now(), e.Actor, Unrecorded
	// The random part keeps apart two processes that write the same finding in the same instant.
	entry.Key = entry.Time.UTC().Format(keyTime) + " " + entry.ID + " " + rand.Text()[:6]
	return entry
}

func (v *visit) newEntry(f *Finding) Entry {
	return v.stamp(Entry{
		Rule: f.Rule, Place: f.Place, Name: f.Name, Change: f.Proof.Change,
		Reason: f.claim, Evidence: f.Evidence, Owner: f.Owner, OwnerName: f.Proof.OwnerName,
	})
}

func openPartition(place string) string { return "open/" + place }

// begin stores the evidence and the prior state. The list of open writes comes first, so that a later run can find any entry without a result.
func (e *Engine) begin(ctx context.Context, entries []Entry) error {
	for _, partition := range []string{openPartition(entries[0].Place), journalPartition} {
		var batch record.Batch
		for _, entry := range entries {
			record.Add(&batch, partition, entry.Key, entry, entry.Time.Add(journalLife))
		}
		if err := batch.Put(ctx, e.Store); err != nil {
			return fmt.Errorf("cannot write the journal: %w", err)
		}
	}
	return nil
}

// finish stores the results. An entry whose write may yet show stays open for the next run.
func (e *Engine) finish(ctx context.Context, entries []Entry) error {
	var batch record.Batch
	var closed []state.Key
	var freed []Entry
	for _, entry := range entries {
		record.Add(&batch, journalPartition, entry.Key, entry, entry.Time.Add(journalLife))
		if !entry.Undo && (entry.Result == Done || entry.Spent) {
			record.Add(&batch, lastPartition, entry.ID, entry, entry.Time.Add(journalLife))
			closed = append(closed, state.Key{Partition: "seen/" + entry.Place, Name: entry.ID})
		}
		if entry.Result == Done && !entry.Undo && entry.Address.IP.IsValid() {
			freed = append(freed, entry)
		}
		if entry.Result == Done || entry.Result == NotMade || entry.Result == NoEffect && e.Clock.Now().Sub(entry.Time) > inFlightLife {
			closed = append(closed, state.Key{Partition: openPartition(entry.Place), Name: entry.Key})
		} else {
			record.Add(&batch, openPartition(entry.Place), entry.Key, entry, entry.Time.Add(journalLife))
		}
	}
	err := e.watch(ctx, &batch, freed)
	if err == nil {
		err = batch.Put(ctx, e.Store)
	}
	if err == nil {
		err = e.Store.Delete(ctx, closed...)
	}
	if err != nil {
		return fmt.Errorf("cannot record a write's result, which the next run will settle: %w", err)
	}
	return nil
}

// recall reads the last removal of each finding.
func (v *visit) recall(ctx context.Context, findings []*Finding) error {
	ids := make([]string, len(findings))
	for i, f := range findings {
		ids[i] = f.ID
	}
	past, err := record.Get[Entry](ctx, v.Store, lastPartition, ids...)
	if err != nil {
		return fmt.Errorf("cannot read the journal: %w", err)
	}
	for id, entry := range past {
		v.past[id] = entry
	}
	return nil
}

// Journal returns the entries made at or after since, oldest first.
func (e *Engine) Journal(ctx context.Context, since time.Time) ([]Entry, error) {
	entries, err := record.List[Entry](ctx, e.Store, state.Range{Partition: journalPartition, From: since.UTC().Format(keyTime)})
	if err != nil {
		return nil, fmt.Errorf("cannot read the journal: %w", err)
	}
	return entries, nil
}

// Summary says in one line what the entry did.
func (e Entry) Summary() string {
	what := e.Action + " " + Title(e.Name, e.Item)
	if e.Undo {
		what = "undo of " + what
	}
	return what + ": " + map[Result]string{Done: "done", NoEffect: "no effect", NotMade: "not made", Unrecorded: "result not recorded"}[e.Result]
}
