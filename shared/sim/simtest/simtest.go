// Package simtest holds the scenes that the tests of several packages share.
package simtest

import (
	"testing"
	"time"

	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
)

// Dead is the address of the machine that dies in DeadTarget, and Live that of the one that does not.
const (
	Dead = "10.0.1.5"
	Live = "10.0.1.6"
)

// Web is two instances in one target group, on a stage that enforces dead-targets.
type Web struct {
	*stage.Stage
	Doomed *sim.Instance
	Group  *sim.Group
}

// NewWeb gives the scene before any sweep.
func NewWeb() Web {
	s := stage.New("dead-targets").OnAWS()
	w := Web{s, s.AWS.Launch("web-0", Dead), s.AWS.AddGroup("web", 443, Dead, Live)}
	s.AWS.Launch("web-1", Live)
	s.Wait(time.Hour)
	return w
}

// DeadTarget gives the scene after a sweep, a death and the settle time, with the death's event.
func DeadTarget() (Web, []byte) {
	w := NewWeb()
	w.Scan()
	return w, w.Kill(w.Doomed)
}

// Kill terminates an instance and waits out settle. It returns the event.
func (w Web) Kill(i *sim.Instance) []byte {
	w.Wait(time.Second)
	w.AWS.Terminate(i)
	event := w.AWS.StateChange(i, "terminated")
	w.Wait(w.Config.Settle + time.Second)
	return event
}

// Written returns the items of every change that the cloud has had, in order.
func Written(s *stage.Stage) (items []string) {
	for _, c := range s.Changes {
		items = append(items, c.Item)
	}
	return items
}

// Untouched fails the test if the janitor so much as tried a write.
func Untouched(t testing.TB, s *stage.Stage) {
	t.Helper()
	for _, c := range s.Calls {
		if c.Write {
			t.Errorf("it called %s on %s", c.Action, c.Target)
		}
	}
}
