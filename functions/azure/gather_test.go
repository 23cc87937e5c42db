package main

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"cloudjanitor/shared/clock"
)

// crowded holds the first invocation's wait until all of a group have joined it.
type crowded struct {
	*clock.Fake
	of      *gatherer
	members int
}

func (c *crowded) Sleep(ctx context.Context, d time.Duration) error {
	for d == gatherFor && c.joined() < c.members {
		runtime.Gosched()
	}
	return c.Fake.Sleep(ctx, d)
}

func (c *crowded) joined() int {
	c.of.mu.Lock()
	defer c.of.mu.Unlock()
	if c.of.open == nil {
		return c.members // some other wait of the same length
	}
	return len(c.of.open.bodies)
}

// together posts the messages at once, as the host does.
func (a *app) together(messages []string) []int {
	a.handler.Engine.Clock = &crowded{a.time, &a.handler.gatherer, len(messages)}
	statuses := make([]int, len(messages))
	var invocations sync.WaitGroup
	for i, message := range messages {
		invocations.Go(func() { statuses[i], _ = a.post("Events", queueInvocation(message)) })
	}
	invocations.Wait()
	return statuses
}

func TestTheEventsOfAScaleInShareTheirRuns(t *testing.T) {
	const nodes, leaving, atOnce = 120, 100, 12
	a := newApp(t)
	set := a.Azure.AddScaleSet("aks-main-29012786-vmss")
	for n := range nodes {
		a.Azure.ScaleOut(set, fmt.Sprint("10.240.1.", 10+n))
	}
	pool := a.Azure.AddBalancer("internal").AddPool("nodes", a.Azure.VMs...)
	a.backfill(`{"command": "scan"}`)
	for _, vm := range slices.Clone(a.Azure.VMs[:leaving]) {
		a.queue.messages = append(a.queue.messages, queued{body: string(a.Azure.DeleteVM(vm).Event()), due: a.time.Now()})
	}
	for a.Calls = nil; len(a.queue.messages) > 0; {
		slices.SortStableFunc(a.queue.messages, func(x, y queued) int { return x.due.Compare(y.due) })
		a.time.Advance(a.queue.messages[0].due.Sub(a.time.Now()))
		var due []string
		for len(due) < atOnce && len(a.queue.messages) > 0 && !a.queue.messages[0].due.After(a.time.Now()) {
			due, a.queue.messages = append(due, a.queue.messages[0].body), a.queue.messages[1:]
		}
		if statuses := a.together(due); slices.Max(statuses) != http.StatusOK {
			t.Fatalf("the host got %v", statuses)
		}
	}
	if t.Log(len(a.Calls), "calls"); len(pool.Entries) != nodes-leaving || len(a.Calls) > 1000 {
		t.Errorf("%d entries are left after %d calls", len(pool.Entries), len(a.Calls))
	}
}

func TestOnlyTheBadMessageOfASharedRunIsDeliveredAgain(t *testing.T) {
	a := newApp(t)
	_, deleted := a.deadScaleSet()
	if statuses := a.together([]string{deleted, "{", deleted}); !slices.Equal(statuses, []int{200, 500, 200}) {
		t.Errorf("the host got %v", statuses)
	}
}
