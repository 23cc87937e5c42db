package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
)

// mostFound records are kept for one question: the newest, and the one that answers it.
const mostFound = 16

// Question is something that the audit log may answer.
type Question struct {
	// Key names it in the state. With another key it is asked afresh.
	Key     string
	Matches func(event.Signal) bool
	// Since is how far back to look. Answers, if set, says that nothing older than a matching record is needed.
	Since   time.Time
	Answers func(event.Signal) bool
	// MaxPages, unless zero, gives up on it after so many pages. A later run reads no further back than that.
	MaxPages int
	// Open says, after a search, that it is neither answered nor given up on.
	Open bool

	read searched
	// pages are those of this run.
	pages int
	// continued says that an earlier part of the same backfill has read the newest records.
	continued bool
}

// Found returns the matching records of this run and of earlier ones, the newest first.
func (q *Question) Found() []event.Signal { return q.read.Found }

// searched is what has been read for one question.
type searched struct {
	// Spans do not overlap, and the newest comes first.
	Spans []span         `json:"spans"`
	Found []event.Signal `json:"found,omitempty"`
	Pages int            `json:"pages"`
}

type span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// floor is how far back the question still needs the log.
func (q *Question) floor() time.Time {
	floor := q.Since
	if at := slices.IndexFunc(q.read.Found, q.Answers); at >= 0 && q.read.Found[at].Time.After(floor) {
		floor = q.read.Found[at].Time
	}
	switch spans := q.read.Spans; {
	case q.MaxPages == 0 || len(spans) == 0:
	case q.pages >= q.MaxPages:
		return later(floor, spans[0].From)
	case q.read.Pages >= q.MaxPages:
		return later(floor, spans[len(spans)-1].From)
	}
	return floor
}

// gap returns the newest stretch that the question needs and that has not been read.
func (q *Question) gap(now time.Time) (_ span, open bool) {
	if q.continued {
		now = q.read.Spans[0].To
	}
	gap := span{q.floor(), now}
	for _, read := range q.read.Spans {
		if read.To.Before(gap.To) {
			if read.To.After(gap.From) {
				gap.From = read.To
			}
			break
		}
		if read.From.Before(gap.To) {
			gap.To = read.From
		}
	}
	return gap, gap.From.Before(gap.To)
}

// take adds a page, after which the whole of read has been seen.
func (q *Question) take(page []event.Signal, read span) {
	found := slices.Concat(q.read.Found, lists.Where(page, q.Matches))
	slices.SortStableFunc(found, func(a, b event.Signal) int {
		return cmp.Or(b.Time.Compare(a.Time), strings.Compare(a.Resource, b.Resource))
	})
	found = slices.CompactFunc(found, func(a, b event.Signal) bool { return a.Time.Equal(b.Time) && a.Resource == b.Resource })
	if at := slices.IndexFunc(found, q.Answers); at >= 0 {
		found = found[:at+1]
	}
	if len(found) > mostFound {
		found = slices.Delete(found, mostFound-1, len(found)-1)
	}
	var spans []span
	for _, old := range q.read.Spans {
		if old.From.After(read.To) || old.To.Before(read.From) {
			spans = append(spans, old)
		} else {
			read = span{earlier(old.From, read.From), later(old.To, read.To)}
		}
	}
	spans = append(spans, read)
	slices.SortFunc(spans, func(a, b span) int { return b.To.Compare(a.To) })
	q.read, q.pages = searched{spans, found, q.read.Pages + 1}, q.pages+1
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
