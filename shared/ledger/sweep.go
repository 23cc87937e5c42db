package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/internal/record"
	"cloudjanitor/shared/state"
)

const (
	sweepPartition = "sweep"
	// An unfinished sweep is started afresh when nothing has carried it on for this long.
	resumeLife = 2 * time.Hour
)

// Sweep records when all containers of one kind were last read in one scope of a place, so that no machine's record has to.
type Sweep struct {
	Kind       Kind      `json:"kind,omitempty"`
	Scope      Scope     `json:"scope,omitempty"`
	Began      time.Time `json:"began,omitzero"`
	Finished   time.Time `json:"finished,omitzero"`
	Containers int       `json:"containers"`
	// Unread maps the containers that the sweep did not read itself to when they last were read.
	Unread map[string]time.Time `json:"unread,omitempty"`
	// Parts has, for each VPC that a sweep may skip, the last read of its containers. That is before Began if this sweep skipped it.
	Parts map[string]PartRead `json:"parts,omitempty"`
	// ResumePoint is set while a sweep that ran out of time is unfinished.
	ResumePoint *ResumePoint `json:"leg,omitempty"`
}

// ResumePoint is how far a sweep has come.
type ResumePoint struct {
	Began time.Time `json:"began"`
	Saved time.Time `json:"saved"`
	// After is the last thing that was read; they are read in order. Within is the last entry that was judged of the next.
	After  string `json:"after,omitempty"`
	Within string `json:"within,omitempty"`
	// Finished is for AllRules: when each rule came to its end.
	Finished map[string]time.Time `json:"finished,omitempty"`
	Unread   []string             `json:"unread,omitempty"`
	// Older has the containers that another place read for it before it began, with the time of that read.
	Older map[string]time.Time `json:"older,omitempty"`
	// UnreadIn has the part that each unread container lies in, and Parts becomes the mark's.
	UnreadIn map[string]string   `json:"unreadIn,omitempty"`
	Parts    map[string]PartRead `json:"parts,omitempty"`

	kind Kind
}

// worthResuming is false once the run that was to carry the sweep on is overdue, if starting afresh costs little.
// The sweep that comes in its place would otherwise leave out what the first part holds by now.
func (p ResumePoint) worthResuming(now time.Time) bool {
	const overdue, littleWork = 5 * time.Minute, 30 * time.Second
	idle := now.Sub(p.Saved)
	return idle < overdue || idle < resumeLife && p.Saved.Sub(p.Began) > littleWork
}

// NoteUnread records a container that the sweep could not read.
func (p *ResumePoint) NoteUnread(c Container) {
	p.Unread = append(p.Unread, c.ID)
	p.SetQuiet(c, false)
	p.UnreadIn = union(p.UnreadIn, map[string]string{c.ID: c.Part})
}

// NoteOlderRead records when a container was read, if that was before the sweep began.
func (p *ResumePoint) NoteOlderRead(container string, at time.Time) {
	if at.Before(p.Began) {
		p.Older = union(p.Older, map[string]time.Time{container: at})
	}
}

func (s Sweep) readAt(c Container) time.Time {
	if at, unread := s.Unread[cmp.Or(c.Zone, c.ID)]; unread {
		return at
	}
	if part, noted := s.Parts[c.Part]; noted {
		return part.At
	}
	return s.Began
}

// sweptSince reports whether a sweep of any scope that began at or after t has read the container.
func (l *Ledger) sweptSince(c Container, t time.Time) bool {
	return slices.ContainsFunc(l.sweeps, func(s Sweep) bool {
		return s.Kind == c.Kind && s.Scope.Has(c.Part) && !s.readAt(c).Before(t)
	})
}

func (l *Ledger) loadSweeps(ctx context.Context) (err error) {
	if l.sweepsRead {
		return nil
	}
	// Each key is the place, alone or with a space and more. "!" is the character after the space.
	l.sweeps, err = table[Sweep](l, sweepPartition).Between(ctx, l.place, l.place+"!")
	l.sweepsRead = err == nil
	return err
}

// LastSweep returns the latest mark of the backends that covers all of this run's scope. Its Began is zero if there is none.
func (l *Ledger) LastSweep(ctx context.Context) (Sweep, error) {
	err := l.loadSweeps(ctx)
	return l.lastSweep(Backends), err
}

func (l *Ledger) lastSweep(kind Kind) (last Sweep) {
	for _, s := range l.sweeps {
		if s.Kind == kind && s.Scope.Covers(l.scope) && s.Began.After(last.Began) {
			last = s
		}
	}
	return last
}

// SweptFor reports whether a sweep has looked for the machine in every container of a kind in scope, so that Listed says where it is.
func (l *Ledger) SweptFor(m *Machine, kind Kind) bool {
	last := l.lastSweep(kind)
	skipped := func(h Holding) bool { return last.readAt(Container{Part: h.Network}).Before(m.FirstSeenAt) }
	return !last.Began.Before(m.FirstSeenAt) && !slices.ContainsFunc(m.Holdings, skipped)
}

// BeginSweep starts a sweep or, if resume is set and one of the same kind and scope is unfinished, goes on with that.
func (l *Ledger) BeginSweep(kind Kind, resume bool) ResumePoint {
	point := ResumePoint{Began: l.now}
	if stored := l.storedPoint(kind); resume && stored != nil && stored.worthResuming(l.now) {
		point = *stored
	}
	point.kind = kind
	return point
}

func (l *Ledger) storedPoint(kind Kind) *ResumePoint {
	for _, s := range l.sweeps {
		if s.Kind == kind && s.Scope.Key(l.place) == l.scope.Key(l.place) {
			return s.ResumePoint
		}
	}
	return nil
}

// EndSweep forgets how far a sweep had come, if that was saved.
func (l *Ledger) EndSweep(point ResumePoint) {
	if l.marks[point.kind] == nil && l.storedPoint(point.kind) != nil {
		l.marks[point.kind] = func(mark *Sweep) { mark.endAt(point) }
	}
}

func (s *Sweep) endAt(point ResumePoint) {
	if s.ResumePoint != nil && !s.ResumePoint.Began.After(point.Began) {
		s.ResumePoint = nil
	}
}

// SuspendSweep saves the place of a sweep that is out of time.
func (l *Ledger) SuspendSweep(point ResumePoint) {
	point.Saved = l.clock.Now()
	l.marks[point.kind] = func(mark *Sweep) {
		if !mark.Began.After(point.Began) {
			mark.ResumePoint = &point
		}
	}
}

// FinishSweep records that every container in scope has been observed, but for the unread ones.
// It forgets the listings in containers that are gone.
func (l *Ledger) FinishSweep(point ResumePoint, containers int, gone func(container string) bool) {
	finished := l.clock.Now()
	l.marks[point.kind] = func(mark *Sweep) {
		if mark.endAt(point); mark.Began.After(point.Began) {
			return // a sweep that began later has finished first
		}
		unread := union(point.Older, nil)
		for _, container := range point.Unread {
			unread[container] = mark.readAt(Container{ID: container, Part: point.UnreadIn[container]})
		}
		mark.Parts = point.Parts
		mark.Began = point.Began
		mark.Finished = finished
		mark.Containers = containers
		mark.Unread = unread
	}
	for _, m := range l.machines {
		// A role can hide a container for a while, and a dead machine's listings cannot be learned again.
		if !m.MissingSince.IsZero() && l.now.Sub(m.MissingSince) <= keptAfterDeath {
			continue
		}
		for container := range m.Listed {
			if gone(container) {
				l.list(m, container, nil)
			}
		}
	}
}

// Unpin lets the records of dead machines expire, unless a rule has pinned them in this run.
// Call it only after a sweep in which every rule that pins has read everything.
func (l *Ledger) Unpin(inScope func(id string) bool) {
	for _, m := range l.machines {
		if m.Pinned && !m.wanted && inScope(m.ID) {
			m.edit()
			m.Pinned = false
		}
	}
}

func (l *Ledger) saveMarks(ctx context.Context) error {
	for _, kind := range slices.Sorted(maps.Keys(l.marks)) {
		name := strings.TrimSpace(l.scope.Key(l.place) + " " + string(kind))
		err := table[Sweep](l, sweepPartition).UpdateOne(ctx, name, func(mark *Sweep) (time.Time, bool) {
			mark.Kind, mark.Scope = kind, l.scope
			l.marks[kind](mark)
			return time.Time{}, true
		})
		if err != nil {
			return err
		}
		delete(l.marks, kind)
	}
	return nil
}

// LastSweeps returns, for each place of a state, when its backends were last swept to the end.
func LastSweeps(ctx context.Context, store state.Store) (map[string]time.Time, error) {
	records, err := store.List(ctx, state.Range{Partition: sweepPartition})
	last := map[string]time.Time{}
	for _, r := range records {
		mark, unreadable := record.Read[Sweep](r)
		if place, _, _ := strings.Cut(r.Name, " "); mark.Kind == Backends && mark.Finished.After(last[place]) {
			last[place] = mark.Finished
		}
		err = cmp.Or(err, unreadable)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the last sweeps: %w", err)
	}
	return last, nil
}
