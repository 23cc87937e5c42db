package engine

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
)

// Several places can need one read, as of a DNS zone. Those of one run share it in memory.
// A function sweeps each place in a run of its own, and those runs share it through the state.

// roundLasts is how long after its start a round of sweeps may go on sharing its reads.
const roundLasts = 20 * time.Minute

type sharedReads struct {
	byKey sync.Map
	// accounts are those that the run sweeps.
	accounts []string
}

// callLock is held during a call. It is no mutex, since a simulated clock stands still while anyone waits for one of those.
type callLock chan struct{}

func newCallLock() callLock { return make(callLock, 1) }

func (l callLock) hold() (release func()) {
	l <- struct{}{}
	return func() { <-l }
}

type sharedRead[T any] struct {
	lock  callLock
	value T
	began time.Time
}

// shareReads covers the first passes of the sweeps. Any other pass has reads of its own.
func shareReads(places []*placeRun) {
	sweeping := lists.Where(places, func(p *placeRun) bool { return p.work.Sweep })
	for _, ofCloud := range lists.GroupBy(sweeping, func(p *placeRun) string { return string(p.place.Home().Cloud) }) {
		shared := &sharedReads{accounts: lists.Distinct(lists.Map(ofCloud, (*placeRun).account))}
		for _, p := range ofCloud {
			p.shared = shared
		}
	}
}

// SweptAccounts names the accounts of this cloud that the run sweeps, if it has the time to read ahead in all of them.
func (p *Pass) SweptAccounts() []string {
	if !p.run.request.Deadline.IsZero() {
		return nil
	}
	return p.shared.accounts
}

// ReadOnce makes a read once for all who share it, and says when it began. Nobody may change the value. A failure is not shared.
// It is safe for concurrent use.
func ReadOnce[T any](p *Pass, key string, read func() (T, error)) (value T, began time.Time, err error) {
	return readOnce(p, key, func(now time.Time) (T, time.Time, error) {
		value, err := read()
		return value, now, err
	})
}

func readOnce[T any](p *Pass, key string, read func(now time.Time) (T, time.Time, error)) (value T, began time.Time, err error) {
	stored, _ := p.shared.byKey.LoadOrStore(key, &sharedRead[T]{lock: newCallLock()})
	r, _ := stored.(*sharedRead[T]) // a key has one type
	defer r.lock.hold()()
	if r.began.IsZero() {
		if value, began, err = read(p.run.Clock.Now()); err != nil {
			return value, began, err
		}
		r.value, r.began = value, began
	}
	return r.value, r.began, nil
}

// listPart is some of a list that a sweep has stored for the others of its round. The first part says how many there are.
type listPart[Item any] struct {
	Began time.Time `json:"began"`
	Parts int       `json:"parts"`
	Items []Item    `json:"items"`
}

// ListOnce is ReadOnce for a list that the other sweeps of a function's round need too.
// The state only saves a call: if it fails, the cloud is read.
func ListOnce[Item any](ctx context.Context, p *Pass, key string, read func() ([]Item, error)) ([]Item, time.Time, error) {
	const perPart = 1000
	parts := table[listPart[Item]](p.run.Engine, "round", "a shared read")
	name := func(n int) string { return FindingID("", key, "") + " " + strconv.Itoa(n) }
	return readOnce(p, key, func(now time.Time) ([]Item, time.Time, error) {
		inRound := now.Sub(p.round) < roundLasts
		if inRound {
			if items, began := storedList(ctx, parts, name); !began.Before(p.round) {
				return items, began, nil
			}
		}
		items, err := read()
		if err == nil && inRound {
			var batch record.Batch
			count := len(items)/perPart + 1
			for n := range count {
				some := items[n*perPart : min((n+1)*perPart, len(items))]
				parts.Add(&batch, name(n), listPart[Item]{now, count, some}, now.Add(roundLasts))
			}
			_ = batch.Put(ctx)
		}
		return items, now, err
	})
}

// storedList returns a zero time unless it finds all parts of one read.
func storedList[Item any](ctx context.Context, parts record.Table[listPart[Item]], name func(int) string) ([]Item, time.Time) {
	first, _ := parts.One(ctx, name(0))
	var names []string
	for n := 1; n < first.Parts; n++ {
		names = append(names, name(n))
	}
	rest, _ := parts.Get(ctx, names...)
	if slices.ContainsFunc(names, func(name string) bool { return !rest[name].Began.Equal(first.Began) }) {
		return nil, time.Time{}
	}
	return append(first.Items, lists.FlatMap(names, func(name string) []Item { return rest[name].Items })...), first.Began
}

// NoteOlderRead says that the running rule has read a container at this time, through another place's read.
// What has been removed since then has not come back, and what has been added since is not known to be new.
func (p *Pass) NoteOlderRead(container string, at time.Time) {
	p.Ledger.NoteOlderRead(at)
	p.turn.point.NoteOlderRead(container, at)
	if earlier, noted := p.run.oldestRead[p.rule]; !noted || at.Before(earlier) {
		p.run.oldestRead[p.rule] = at
	}
}

// SharedTable is for what a rule stores for all places. what names it in an error.
func SharedTable[T any](p *Pass, partition, what string) record.Table[T] {
	return table[T](p.run.Engine, partition, what)
}
