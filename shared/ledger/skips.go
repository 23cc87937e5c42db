package ledger

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
)

// longestSkip bounds how long something that no death explains, such as a target registered for a free address, goes unseen.
const longestSkip = 6 * time.Hour

// listedAfterDeath is how long EC2 lists a terminated instance. Between sweeps that are further apart, one can live and die unseen.
const listedAfterDeath = time.Hour

// PartRead is when a sweep last read all the containers of a VPC.
type PartRead struct {
	At time.Time `json:"at"`
	// Quiet has, in order, a short hash of each container that had no finding at its last read. Any other is new, or needs a read.
	Quiet []string `json:"quiet,omitempty"`
}

func shortHash(c Container) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(c.ID))) }

// PlanSkips starts a sweep's record of these containers. With maySkip, the quiet ones stay quiet in each part in which no machine
// has ended since its last read. unplacedDeath is the latest death whose part is not known. It follows the reads of all machines.
func (l *Ledger) PlanSkips(point *ResumePoint, all []Container, maySkip bool, unplacedDeath time.Time) {
	last, deaths := l.lastSweep(point.kind), l.latestDeaths()
	maySkip = maySkip && l.now.Sub(last.Began) < listedAfterDeath
	point.Parts = map[string]PartRead{}
	for _, same := range lists.GroupBy(all, func(c Container) string { return c.Part }) {
		part, exists := same[0].Part, lists.Set(same, shortHash)
		read := last.Parts[part]
		if !maySkip || latest(deaths[part], deaths[""], unplacedDeath).After(read.At) || l.now.Sub(read.At) >= longestSkip {
			read = PartRead{At: point.Began}
		}
		read.Quiet = lists.Where(read.Quiet, func(hash string) bool { return exists[hash] })
		point.Parts[part] = read
	}
}

// latestDeaths gives the last time that a machine was found gone in each network. One without addresses counts under "".
func (l *Ledger) latestDeaths() map[string]time.Time {
	deaths := map[string]time.Time{}
	for _, m := range l.machines {
		if len(m.Holdings) == 0 {
			deaths[""] = latest(deaths[""], m.MissingSince)
		}
		for _, h := range m.Holdings {
			deaths[h.Network] = latest(deaths[h.Network], m.MissingSince)
		}
	}
	return deaths
}

// MaySkip reports whether the sweep need not read a container: it was quiet, and points at no machine that is gone.
func (l *Ledger) MaySkip(point ResumePoint, c Container) bool {
	_, quiet := slices.BinarySearch(point.Parts[c.Part].Quiet, shortHash(c))
	for m := range l.listers[c.ID] {
		quiet = quiet && m.alive
	}
	return quiet
}

// SetQuiet records whether a container that the sweep has tried to read may be skipped by the next.
func (p *ResumePoint) SetQuiet(c Container, quiet bool) {
	read, planned := p.Parts[c.Part]
	switch at, was := slices.BinarySearch(read.Quiet, shortHash(c)); {
	case !planned || was == quiet:
		return
	case quiet:
		read.Quiet = slices.Insert(read.Quiet, at, shortHash(c))
	default:
		read.Quiet = slices.Delete(read.Quiet, at, at+1)
	}
	p.Parts[c.Part] = read
}
