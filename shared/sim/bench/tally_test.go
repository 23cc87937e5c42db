package bench

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"cloudjanitor/shared/event"
)

// The requests a second that AWS allows an account, or a whole organization.
const (
	stsPerSecond           = 600
	organizationsPerSecond = 6
)

// tally is what one scheduled sweep took, as seen from outside the function: in its requests, its messages and its log.
type tally struct {
	settings
	began time.Time

	mu sync.Mutex
	// swept has the time from the schedule's event to the end of each place's first sweep.
	swept map[string]time.Duration
	// requests, peak and lastSecond are by service.
	requests, peak map[string]int
	lastSecond     map[string][]time.Time

	invocations, largestBatch, postponed, hops, depth int
	longest, running                                  time.Duration
	// firstLimit is empty until one is met.
	firstLimit string
}

func newTally(s settings) *tally {
	return &tally{
		settings: s, began: time.Now(), swept: map[string]time.Duration{},
		requests: map[string]int{}, peak: map[string]int{}, lastSecond: map[string][]time.Time{},
	}
}

// meet needs the lock.
func (t *tally) meet(limit string) {
	if t.firstLimit == "" {
		t.firstLimit = fmt.Sprintf("%s, after %v", limit, time.Since(t.began).Round(time.Second))
	}
}

func (t *tally) request(service string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	recent := t.lastSecond[service]
	recent = append(recent, time.Now())
	for time.Since(recent[0]) >= time.Second {
		recent = recent[1:]
	}
	t.requests[service]++
	t.lastSecond[service], t.peak[service] = recent, max(t.peak[service], len(recent))
	if service == "sts" && len(recent) > stsPerSecond || service == "organizations" && len(recent) > organizationsPerSecond {
		t.meet("the rate of " + service)
	}
}

func (t *tally) message(body []byte) {
	work := event.DecodeBytes(body)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hops, t.depth = max(t.hops, work.Hop), max(t.depth, work.Depth)
}

func (t *tally) invocation(messages int, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.invocations++
	t.largestBatch, t.longest, t.running = max(t.largestBatch, messages), max(t.longest, took), t.running+took
	if took >= t.timeout {
		t.meet("the function's timeout")
	}
}

// logged returns an error for a line that reports one.
func (t *tally) logged(line []byte) error {
	var entry struct {
		Level, Msg, Note string
		Swept            []string
	}
	if err := json.Unmarshal(line, &entry); err != nil || entry.Level == "ERROR" {
		return fmt.Errorf("the function logged %s", line)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case strings.Contains(entry.Note, "no time left"):
		t.postponed++
		t.meet("an invocation's time, which left places to a follow-up")
	case strings.Contains(entry.Msg, "last follow-up"):
		t.meet("the hops or the depth of follow-ups")
	}
	for _, place := range entry.Swept {
		if _, again := t.swept[place]; !again {
			if t.swept[place] = time.Since(t.began); t.swept[place] > t.schedule {
				t.meet("the schedule")
			}
		}
	}
	return nil
}

// took is the time from the schedule's event until the last place had been swept.
func (t *tally) took() (last time.Duration) {
	for _, after := range t.swept {
		last = max(last, after)
	}
	return last
}

// metrics are by their units.
func (t *tally) metrics() map[string]float64 {
	return map[string]float64{
		"minutes":              t.took().Minutes(),
		"places":               float64(len(t.swept)),
		"postponements":        float64(t.postponed),
		"hops":                 float64(t.hops),
		"depth":                float64(t.depth),
		"invocations":          float64(t.invocations),
		"largest-batch":        float64(t.largestBatch),
		"longest-invocation-s": t.longest.Seconds(),
		"running-s":            t.running.Seconds(),
		"ec2-calls":            float64(t.requests["ec2"]),
		"elb-calls":            float64(t.requests["elasticloadbalancing"]),
		"route53-calls":        float64(t.requests["route53"]),
		"sts-calls":            float64(t.requests["sts"]),
		"sts-peak/s":           float64(t.peak["sts"]),
		"organizations-calls":  float64(t.requests["organizations"]),
		"organizations-peak/s": float64(t.peak["organizations"]),
		"store-requests":       float64(t.requests["dynamodb"]),
		"store-peak/s":         float64(t.peak["dynamodb"]),
		"messages":             float64(t.requests["sqs"]),
	}
}
