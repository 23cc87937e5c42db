package endpoint

import (
	"net/http"
	"strconv"
	"time"
)

// RetryAfter is how long a reply asks its client to wait, in seconds or until a date. It is zero if the reply does not say.
func RetryAfter(reply http.Header, now time.Time) time.Duration {
	asked := reply.Get("Retry-After")
	if seconds, err := strconv.ParseUint(asked, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(asked)
	if err != nil {
		return 0
	}
	// The date is on the server's clock.
	if sent, err := http.ParseTime(reply.Get("Date")); err == nil {
		now = sent
	}
	return max(until.Sub(now), 0)
}
