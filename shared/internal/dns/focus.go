package dns

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/ledger"
)

// lister is one pass of the rule.
type lister struct {
	Reader
	pass *engine.Pass
	add  func(Candidate)

	claims map[string]claims
	zones  memo.Reads[string, Zone]
	forms  memo.Reads[string, []string]
	asked  memo.Reads[string, bool]
	tags   memo.Reads[string, map[string]string]
	// networks are all in which the ledger has an address.
	networks func() []string
}

// List hands over the values in focus: in a sweep all, and otherwise those of the records that the ledger has for the dead machines.
func List(ctx context.Context, reader Reader, pass *engine.Pass, dead []*ledger.Machine, add func(Candidate)) error {
	l := &lister{Reader: reader, pass: pass, add: add, claims: map[string]claims{}, networks: sync.OnceValue(pass.Ledger.Networks)}
	if pass.Sweep {
		return l.sweep(ctx)
	}
	return l.readNamed(ctx, dead)
}

// readRecord is a record with its zone.
type readRecord struct {
	Zone
	Record
}

func (l *lister) readNamed(ctx context.Context, dead []*ledger.Machine) error {
	named := map[string][]string{}
	for _, ref := range l.pass.RuleRefs() {
		named[ref.Resource] = append(named[ref.Resource], ref.Owner)
	}
	for _, m := range dead {
		for container := range m.Listed {
			named[container] = append(named[container], m.ID)
		}
	}
	var read []readRecord
	for _, resource := range slices.Sorted(maps.Keys(named)) {
		zone, isRecord := l.ZoneOf(resource)
		if !isRecord || slices.ContainsFunc(read, func(r readRecord) bool { return strings.EqualFold(r.Record.Resource, resource) }) {
			continue
		}
		var record Record
		zone, err := l.zones.Get(zone.Key, func() (Zone, error) { return l.Link(ctx, zone) })
		if err == nil && len(zone.Networks) > 0 {
			record, err = l.Record(ctx, resource)
		}
		if err != nil {
			l.pass.Unknown(engine.Thing{Resource: resource, Name: l.pass.ShortName(resource), Subjects: named[resource]}, err)
		} else if record.Container != "" {
			read = append(read, readRecord{zone, record})
		}
	}
	if err := l.judge(ctx, read); err != nil {
		return err
	}
	for _, r := range read {
		for _, m := range dead {
			if slices.Contains(named[r.Container], m.ID) {
				l.pass.Ledger.Checked(m, r.container(r.Container))
			}
		}
	}
	return nil
}
