package ledger

import (
	"context"
	"fmt"
	"time"

	"cloudjanitor/shared/record"
)

const (
	sweepPartition = "sweep"
	// A sweep that could not read more containers than this vouches for none.
	maxUnread = 100
	// An unfinished sweep is started afresh when nothing has carried it on for this long.
	legLife = 2 * time.Hour
)

// Sweep marks the last whole sweep of a place. One mark stands for a note on every machine that each container was read.
type Sweep struct {
	Began      time.Time `json:"began,omitzero"`
	Finished   time.Time `json:"finished,omitzero"`
	Containers int       `json:"containers"`
	// Unread maps the containers that the sweep could not read to when one last did.
	Unread map[string]time.Time `json:"unread,omitempty"`
	// Leg is the place of a sweep that ran out of time.
	Leg *Leg `json:"leg,omitempty"`
}

// Leg is a sweep in progress.
type Leg struct {
	Began time.Time `json:"began"`
	Saved time.Time `json:"saved"`
	// After is the last container that was read; they are read in order.
	After  string   `json:"after,omitempty"`
	Unread []string `json:"unread,omitempty"`
}

// Missed notes a container that could not be read.
func (g *Leg) Missed(container string) {
	if len(g.Unread) <= maxUnread {
		g.Unread = append(g.Unread, container)
	}
}

func (s Sweep) readAt(container string) time.Time {
	if at, unread := s.Unread[container]; unread {
		return at
	}
	return s.Began
}

func (l *Ledger) loadSweep(ctx context.Context) error {
	if l.sweepRead {
		return nil
	}
	marks, err := record.Get[Sweep](ctx, l.store, sweepPartition, l.place)
	if err != nil {
		return fmt.Errorf("cannot read the ledger: %w", err)
	}
	l.sweep, l.sweepRead = marks[l.place], true
	return nil
}

// LastSweep returns the mark. Its Began is zero if no sweep has finished.
func (l *Ledger) LastSweep(ctx context.Context) (Sweep, error) {
	err := l.loadSweep(ctx)
	return l.sweep, err
}

// Indexed reports whether a sweep has looked for the machine in every container, so that Listed says where it is.
func (l *Ledger) Indexed(m *Machine) bool { return !l.sweep.Began.Before(m.Known) }

// BeginSweep starts a sweep or, if resume is set and one is unfinished, goes on with that.
func (l *Ledger) BeginSweep(resume bool) Leg {
	if leg := l.sweep.Leg; resume && leg != nil && l.now.Sub(leg.Saved) < legLife {
		return *leg
	}
	return Leg{Began: l.now}
}

// SuspendSweep saves the place of a sweep that is out of time.
func (l *Ledger) SuspendSweep(leg Leg) {
	leg.Saved = l.now
	l.sweep.Leg, l.sweepDirty = &leg, true
}

// FinishSweep records that every one of the place's containers has been observed, but for the leg's unread ones.
func (l *Ledger) FinishSweep(leg Leg, containers map[string]bool, now time.Time) {
	l.sweep.Leg, l.sweepDirty = nil, true
	if len(leg.Unread) > maxUnread {
		return
	}
	unread := map[string]time.Time{}
	for _, container := range leg.Unread {
		unread[container] = l.sweep.readAt(container)
	}
	l.sweep = Sweep{Began: leg.Began, Finished: now, Containers: len(containers), Unread: unread}
	for _, m := range l.machines {
		dead := !m.Ended.IsZero()
		// A role can hide a container for a while, and a dead machine's listings cannot be learned again.
		if !dead || l.now.Sub(m.Ended) > afterlife {
			for container := range m.Listed {
				if !containers[container] {
					l.list(m, container, nil)
				}
			}
		}
		if dead && m.Pinned != m.pin {
			m.Pinned, m.dirty = m.pin, true
		}
	}
}
