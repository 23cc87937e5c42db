package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
	"cloudjanitor/shared/text"
)

// A backfill's pass may ask the audit log about what it cannot explain. This file reads the log newest first, stops when every
// question has its answer, and remembers what it has read, so that neither an interruption nor a second run reads that again.

const (
	// AuditRetention is how far back CloudTrail's event history and Azure's activity log go.
	AuditRetention = 90 * 24 * time.Hour
	// auditLag is how late a record may show in the log. The next run reads that much again.
	auditLag = 15 * time.Minute
	// longestChain is more than a function's backfill and its continuations take.
	longestChain = 2 * time.Hour
	// toJudge is the time that a search leaves to the reads that come after it.
	toJudge   = 30 * time.Second
	saveEvery = 20 * time.Second
	// leastForAPage is CloudTrail's rate.
	leastForAPage = 500 * time.Millisecond
)

// Search is one query of the audit log, and the questions that its records may answer.
type Search struct {
	// What names the records, as in "the launches in subnet-1", and For what they may explain, as in "whose 3 targets were".
	What, For string
	Questions []*Question
	// OnePage stops after the first page that has records, for a caller that then knows a better query for what is still Open.
	OnePage bool
	// Read hands over the records between two times, a page at a time and the newest first, for as long as page wants more.
	// oldest is the time from which on it has handed over all, and is from with the last page.
	Read func(ctx context.Context, from, to time.Time, page func(records []event.Signal, oldest time.Time) bool) error
}

// ErrOutOfTime ends a function's search. Its place is saved, and the backfill is unfinished.
var ErrOutOfTime = errors.New("out of time")

// ReadsHistory reports whether the pass belongs to a backfill, and so may search the audit log.
func (p *Pass) ReadsHistory() bool { return p.run.request.history != nil && !p.Recheck }

// HistorySince is where the backfill's window begins.
func (p *Pass) HistorySince() time.Time { return p.run.request.history.since }

// OldestLogged is as far back as the audit log may be asked.
func (p *Pass) OldestLogged() time.Time { return oldestLogged(p.run.began) }

func oldestLogged(now time.Time) time.Time { return now.Add(-AuditRetention + time.Hour) }

// FailuresSince is from when on failed operations are to be reported. It is zero unless the pass belongs to a backfill that wants them.
func (p *Pass) FailuresSince() time.Time {
	if !p.ReadsHistory() || p.run.request.reviewing && !slices.Contains(p.run.request.Rules, p.rule) {
		return time.Time{}
	}
	p.run.request.history.noteSearched(p.run.place.Home().Cloud)
	return p.HistorySince()
}

// Shows reports whether the run would show a finding about the thing. No other is worth a search.
func (p *Pass) Shows(t Thing) bool {
	return p.run.request.asksFor(p.ID(t)) && !slices.Contains(p.Config.Ignore, p.ID(t))
}

// Search returns nil only if every question has its answer, or has none in the pages that it may read.
func (p *Pass) Search(ctx context.Context, s Search) error {
	if len(s.Questions) == 0 {
		return nil
	}
	stored, err := p.run.storedSearches(p.run.name).Get(ctx, lists.Map(s.Questions, questionName)...)
	if err != nil {
		return err
	}
	for _, q := range s.Questions {
		if q.read = stored[questionName(q)]; q.Answers == nil {
			q.Answers = func(event.Signal) bool { return true }
		}
		// Otherwise each part would spend a call on every question again, and with hundreds of them never get further.
		q.continued = p.run.request.Continues && len(q.read.Spans) > 0 && p.run.began.Sub(q.read.Spans[0].To) < longestChain
	}
	p.run.request.history.noteSearched(p.run.place.Home().Cloud)
	r := &searchRun{Pass: p, Search: s, now: p.run.began, began: p.run.Clock.Now()}
	r.saved = r.began
	err = r.readGaps(ctx)
	for _, q := range s.Questions {
		_, q.Open = q.gap(r.now)
	}
	if errors.Is(err, ErrOutOfTime) {
		p.run.request.history.unfinished.Store(true)
		p.NoteUnread("the run had no time to read all of " + s.What + ", which may show " + s.For)
	}
	if saveErr := r.save(ctx); saveErr != nil {
		return saveErr
	}
	return err
}

// ExpectPages tells of many short searches to come, none of which would say so itself.
func (p *Pass) ExpectPages(pages int, what, mayShow string) {
	p.announce(time.Duration(pages)*leastForAPage, what, mayShow)
}

// announce reports whether the read is long enough to be worth a word.
func (p *Pass) announce(takes time.Duration, what, mayShow string) bool {
	const long = 30 * time.Second
	if takes >= long && p.run.Notice != nil {
		p.run.Notice("Reading " + what + " (" + p.Place() + ") may take up to " + text.Duration(takes.Round(long)) + ", and may show " +
			mayShow + ". It stops once it has the answer. If you interrupt it, the same command goes on from there.")
	}
	return takes >= long
}

// questionName is a digest, since a key can be longer than a store allows.
func questionName(q *Question) string { return FindingID("", q.Key, "") }

// searchRun is a search under way.
type searchRun struct {
	*Pass
	Search Search
	// now is the same for all of a run's searches, so that those which need the same stretch ask for the same.
	now, began, saved  time.Time
	pages              int
	announced, stopped bool
}

// nextGap returns the newest stretch that any question needs.
func (r *searchRun) nextGap() (next span, open bool) {
	for _, q := range r.Search.Questions {
		if gap, needed := q.gap(r.now); needed && (!open || cmp.Or(gap.To.Compare(next.To), next.From.Compare(gap.From)) > 0) {
			next, open = gap, true
		}
	}
	return next, open
}

func (r *searchRun) readGaps(ctx context.Context) (err error) {
	for gap, open := r.nextGap(); open && err == nil && !r.stopped; gap, open = r.nextGap() {
		if !r.HasTimeFor(toJudge) && r.run.request.history.pages.Load() > 0 {
			return ErrOutOfTime
		}
		var saveErr error
		pagesBefore := r.pages
		err = r.Search.Read(ctx, gap.From, gap.To, func(records []event.Signal, oldest time.Time) bool {
			for _, q := range r.Search.Questions {
				if _, needed := q.gap(r.now); needed {
					q.take(records, span{oldest, gap.To})
				}
			}
			r.pages++
			next, more := r.nextGap()
			r.stopped = r.Search.OnePage && len(records) > 0
			// A stretch that earlier runs have read is skipped by a new query.
			more = more && !next.To.Before(oldest) && !r.stopped
			if !more {
				next = span{}
			}
			r.tell(r.pages-pagesBefore, gap.To.Sub(oldest), next)
			if r.run.Clock.Now().Sub(r.saved) >= saveEvery {
				saveErr = r.save(ctx)
			}
			return more && saveErr == nil && r.HasTimeFor(toJudge)
		})
		err = cmp.Or(err, saveErr)
	}
	return err
}

// tell shows the progress and, once, says that much is still to come. It takes the rest of the log to be as dense as what was read.
func (r *searchRun) tell(pages int, read time.Duration, left span) {
	toCome := int(float64(pages) * float64(left.To.Sub(left.From)) / float64(max(read, time.Second)))
	if !slices.ContainsFunc(r.Search.Questions, func(q *Question) bool { return q.MaxPages == 0 }) {
		toCome = min(toCome, max(r.Search.Questions[0].MaxPages-r.pages, 0))
	}
	r.run.request.history.countPage(r.run.Engine, toCome)
	takes := time.Duration(toCome) * max(r.run.Clock.Now().Sub(r.began)/time.Duration(r.pages), leastForAPage)
	r.announced = r.announced || r.announce(takes, r.Search.What, r.Search.For)
}

func (r *searchRun) save(ctx context.Context) error {
	if r.pages == 0 {
		return nil
	}
	ctx, cancel := evenIfInterrupted(ctx)
	defer cancel()
	var batch record.Batch
	for _, q := range r.Search.Questions {
		kept := q.read
		kept.Spans = lists.Pick(kept.Spans, func(s span) (span, bool) {
			s.To = earlier(s.To, r.now.Add(-auditLag))
			return s, s.From.Before(s.To)
		})
		r.run.storedSearches(r.run.name).Add(&batch, questionName(q), kept, r.now.Add(AuditRetention))
	}
	r.saved = r.run.Clock.Now()
	return batch.Put(ctx)
}
