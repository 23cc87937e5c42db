// Package pace keeps the janitor's calls within its share of the customer's API quota.
package pace

import (
	"context"

	"golang.org/x/time/rate"

	"cloudjanitor/shared/clock"
)

// burstSeconds at the default rate is 20 calls: half of ELB's bucket, the smallest that the janitor draws on.
const burstSeconds = 4

// Limiter paces the calls to one API.
type Limiter struct {
	clock  clock.Clock
	bucket *rate.Limiter
}

// New allows perSecond calls, with short bursts.
func New(c clock.Clock, perSecond float64) *Limiter {
	return &Limiter{c, rate.NewLimiter(rate.Limit(perSecond), int(min(max(1, burstSeconds*perSecond), 1e6)))}
}

// Even allows perSecond calls and no burst.
func Even(c clock.Clock, perSecond float64) *Limiter {
	return &Limiter{c, rate.NewLimiter(rate.Limit(perSecond), 1)}
}

// Wait returns when the call may be made. A write is made at once and later reads pay for it:
// any wait between the last read and the write is time in which an address can be taken.
func (l *Limiter) Wait(ctx context.Context, write bool) error {
	now := l.clock.Now()
	reservation := l.bucket.ReserveN(now, 1)
	if write {
		return nil
	}
	return l.clock.Sleep(ctx, reservation.DelayFrom(now))
}

// PerMinute is for a limit that the provider counts by the minute. No minute sees more than perMinute and burst together.
func PerMinute(c clock.Clock, perMinute, burst int) *Limiter {
	return &Limiter{c, rate.NewLimiter(rate.Limit(perMinute)/60, burst)}
}
