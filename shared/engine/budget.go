package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cloudjanitor/shared/record"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/text"
)

// budget is one of the two hourly limits. Its count lives in the store, under conditional writes.
type budget struct {
	*Engine
	noun  string
	limit int
}

// spending maps the Unix minute in which writes were paid for to their number.
type spending map[int64]int

// A payment is held for two minutes beyond the hour: one for the rounding down, and one for the time until its write.
const heldMinutes = 62

func (e *Engine) budget(terminations bool) budget {
	if terminations {
		return budget{e, "termination", e.Config.Limits.TerminationsPerHour}
	}
	return budget{e, "removal", e.Config.Limits.RemovalsPerHour}
}

func (b budget) key() state.Key { return state.Key{Partition: controlPartition, Name: b.noun + "s"} }

func (b budget) minute() int64 { return b.Clock.Now().Unix() / 60 }

// read returns the payments that still count, what is left, and the revision that they were read at.
func (b budget) read(ctx context.Context) (spent spending, left int, revision string, err error) {
	records, err := b.Store.Get(ctx, b.key())
	stored, exists := records[b.key()]
	if spent = (spending{}); exists {
		spent, err = record.Read[spending](stored)
	}
	if err != nil {
		return nil, 0, "", fmt.Errorf("cannot read the budget: %w", err)
	}
	left = b.limit
	for minute, n := range spent {
		if b.minute()-minute >= heldMinutes {
			delete(spent, minute)
		} else {
			left -= n
		}
	}
	return spent, max(left, 0), stored.Revision, nil
}

// update applies change until no other writer comes between the read and the write. change may decline.
func (b budget) update(ctx context.Context, change func(spent spending, left int) bool) error {
	const attempts = 30
	for attempt := range attempts {
		spent, left, revision, err := b.read(ctx)
		if err != nil || !change(spent, left) {
			return err
		}
		r, err := record.Make(b.key(), spent, time.Time{})
		if err != nil {
			return err
		}
		r.Revision = revision
		if err = b.Store.Swap(ctx, r); err == nil {
			return nil
		} else if !errors.Is(err, state.ErrConflict) {
			return fmt.Errorf("cannot write the budget: %w", err)
		}
		if err := b.Clock.Sleep(ctx, time.Duration(attempt)*10*time.Millisecond); err != nil {
			return err
		}
	}
	return errors.New("cannot write the budget: too many runs are using it at once")
}

// pay takes n writes from the budget if they are all left. It returns what was left before, and the minute to refund to.
func (b budget) pay(ctx context.Context, n int) (left int, minute int64, err error) {
	err = b.update(ctx, func(spent spending, now int) bool {
		left, minute = now, b.minute()
		spent[minute] += n
		return n <= left
	})
	return left, minute, err
}

// refund gives back writes that were certainly not made. If that fails they stay paid for, which errs on the safe side.
func (b budget) refund(ctx context.Context, n int, minute int64) {
	_ = b.update(ctx, func(spent spending, _ int) bool {
		spent[minute] -= n
		return spent[minute] >= 0
	})
}

func (b budget) block(findings []*Finding, needed, left int) {
	why := fmt.Sprintf("the run needs %s and the hourly budget has %d of %d left", text.Count(needed, b.noun), left, b.limit)
	for _, f := range findings {
		f.conclude(Blocked, why, "Check that so many are right. Then raise limits."+b.noun+"sPerHour, or work through them with "+
			b.Command("scan", "--apply", "--enforce", f.Rule, "--only", f.ID)+".")
		f.overBudget = true
	}
}

// admit applies the guards that judge the run as a whole: the pause, and each budget, all or nothing.
func (e *Engine) admit(ctx context.Context, visits []*visit) {
	for _, terminations := range []bool{false, true} {
		wanted := func(f *Finding) bool { return f.Outcome == due && f.Proof.Terminates == terminations }
		gather := func() (all []*Finding) {
			for _, v := range visits {
				all = slices.Concat(all, v.where(wanted))
			}
			return all
		}
		findings := gather()
		if len(findings) == 0 || ctx.Err() != nil || visits[0].heldByPause(ctx, findings) {
			continue
		}
		b := e.budget(terminations)
		_, left, _, err := b.read(ctx)
		if err != nil {
			visits[0].unknown(findings, err)
			continue
		}
		if len(findings) > left {
			// Some may not survive their recheck, and must not count against the rest.
			each(visits, func(v *visit) { v.confirm(ctx, wanted) })
			findings = gather()
		}
		if len(findings) > left {
			b.block(findings, len(findings), left)
		}
	}
}
