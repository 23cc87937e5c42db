package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/text"
)

// budget is one of the hourly limits. Its count lives in the store, under conditional writes.
type budget struct {
	*Engine
	terminations bool
	noun         string
	limit        int
	// place is empty for a budget that all places share.
	place string
}

// spending maps the Unix minute in which writes were paid for to their number.
type spending map[int64]int

// A payment is held for two minutes beyond the hour: one for the rounding down, and one for the time until its write.
const heldMinutes = 62

func (e *Engine) budget(terminations bool) budget {
	if terminations {
		return budget{Engine: e, terminations: true, noun: "termination", limit: e.Config.Limits.TerminationsPerHour}
	}
	return budget{Engine: e, noun: "removal", limit: e.Config.Limits.RemovalsPerHour}
}

// ownBudget returns a place's own, if places have one.
func (e *Engine) ownBudget(place string, terminations bool) (budget, bool) {
	b, limit := e.budget(terminations), e.Config.Limits.PerPlace.RemovalsPerHour
	if terminations {
		limit = e.Config.Limits.PerPlace.TerminationsPerHour
	}
	if limit != nil {
		b.place, b.limit = place, *limit
	}
	return b, limit != nil
}

// budgets lists all that pay for a write in a place.
func (e *Engine) budgets(place string, terminations bool) []budget {
	if own, has := e.ownBudget(place, terminations); has {
		return []budget{own, e.budget(terminations)}
	}
	return []budget{e.budget(terminations)}
}

func (e *Engine) everyBudget(place string) []budget {
	return slices.Concat(e.budgets(place, false), e.budgets(place, true))
}

func (b budget) name() string { return strings.TrimSpace(b.noun + "s " + b.place) }

func (b budget) where() string {
	if b.place == "" {
		return ""
	}
	return " in " + text.Place(b.place)
}

func (b budget) minute() int64 { return b.Clock.Now().Unix() / 60 }

// left drops the payments that no longer count, and returns what the others leave.
func (b budget) left(spent spending) int {
	left := b.limit
	for minute, n := range spent {
		if b.minute()-minute >= heldMinutes {
			delete(spent, minute)
		} else {
			left -= n
		}
	}
	return max(left, 0)
}

func (b budget) read(ctx context.Context) (left int, err error) {
	spent, err := b.storedSpending().One(ctx, b.name())
	if err != nil {
		return 0, err
	}
	return b.left(spent), nil
}

// update applies change, which may decline.
func (b budget) update(ctx context.Context, change func(spent spending, left int) bool) error {
	return b.storedSpending().UpdateOne(ctx, b.name(), func(spent *spending) (time.Time, bool) {
		if *spent == nil {
			*spent = spending{}
		}
		return time.Time{}, change(*spent, b.left(*spent))
	})
}

// pay takes n writes from the budget if they are all left. It returns what was left before, and the minute to refund to.
func (b budget) pay(ctx context.Context, n int) (left int, minute int64, err error) {
	err = b.update(ctx, func(spent spending, now int) bool {
		left, minute = now, b.minute()
		spent[minute] += n
		return n > 0 && n <= left
	})
	return left, minute, err
}

// refund gives back writes that were certainly not made. If that fails they stay paid for, which errs on the safe side.
func (b budget) refund(ctx context.Context, n int, minute int64) {
	_ = b.update(ctx, func(spent spending, _ int) bool {
		spent[minute] -= n
		return n > 0 && spent[minute] >= 0
	})
}

// block concludes the findings. who is the start of the reason, such as "the run needs".
func (b budget) block(findings []*Finding, who string, needed, left int) {
	why := fmt.Sprintf("%s %s and the hourly budget has %d of %d left%s", who, text.Count(needed, b.noun), left, b.limit, b.where())
	setting := "limits." + b.noun + "sPerHour"
	if b.place != "" {
		setting = "limits.perPlace." + b.noun + "sPerHour"
	}
	for _, f := range findings {
		f.conclude(Blocked, why, "Check that so many are right. Then raise "+setting+", or work through them with "+b.removeCommand(f)+".")
		f.overBudget = true
	}
}
