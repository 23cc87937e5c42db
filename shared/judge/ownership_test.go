package judge_test

import (
	"cmp"
	"net/netip"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/judge"
)

func TestAnEntryBelongsToItsAddressesLastHolderUnlessSomethingShowsOtherwise(t *testing.T) {
	const owned = ""
	launch := noon()
	before, during, death, after := launch.Add(-time.Second), launch.Add(time.Minute), launch.Add(time.Hour),
		launch.Add(time.Hour+time.Second)
	for name, row := range map[string]struct {
		facts     judge.Provenance
		why       string
		onPurpose bool
	}{
		"nothing else is known":           {judge.Provenance{}, owned, false},
		"registered in its life":          {judge.Provenance{RegisteredAt: during}, owned, false},
		"registered in its first second":  {judge.Provenance{RegisteredAt: launch}, owned, false},
		"registered in its last second":   {judge.Provenance{RegisteredAt: death}, owned, false},
		"a lagging read missed its start": {judge.Provenance{UnownedAt: during}, owned, false},

		"seen before its launch":           {judge.Provenance{UnownedAt: before}, "was there before", false},
		"registered before its launch":     {judge.Provenance{RegisteredAt: before}, "registered before", false},
		"seen before, and registered anew": {judge.Provenance{UnownedAt: before, RegisteredAt: during}, owned, false},
		"seen before, and inherited":       {judge.Provenance{UnownedAt: before, Inherited: true}, owned, false},
		"registered before, and inherited": {judge.Provenance{RegisteredAt: before, Inherited: true}, owned, false},
		"seen before it gained the address": {
			judge.Provenance{UnownedAt: during, TookBy: during.Add(time.Minute)}, "was there before", false,
		},
		"registered before it gained that": {
			judge.Provenance{RegisteredAt: during, TookAfter: during.Add(time.Minute)}, "registered before", false,
		},

		"missing once since its end":      {judge.Provenance{AbsentSinceEnd: true}, "added after", true},
		"and registered in its life":      {judge.Provenance{AbsentSinceEnd: true, RegisteredAt: during}, "added after", true},
		"registered after its end":        {judge.Provenance{RegisteredAt: after}, "registered after", true},
		"and inherited":                   {judge.Provenance{RegisteredAt: after, Inherited: true}, "registered after", true},
		"missing, and named after a node": {judge.Provenance{AbsentSinceEnd: true, NamedAfterInstance: true}, owned, false},

		"a static address":              {judge.Provenance{Static: true}, "static", true},
		"an address that was requested": {judge.Provenance{Requested: true}, "launch request", true},
		"an additional address":         {judge.Provenance{Additional: true}, "additional", true},
		"a pod's address":               {judge.Provenance{Additional: true, OnNode: true}, owned, false},
		"a static address of a node":    {judge.Provenance{Static: true, OnNode: true}, "static", true},
		"chosen, and all else speaks for it": {
			judge.Provenance{Requested: true, RegisteredAt: during, Inherited: true, NamedAfterInstance: true}, "launch request", true,
		},

		"only history":                  {judge.Provenance{OnlyHistory: true}, "only history", false},
		"history with its registration": {judge.Provenance{OnlyHistory: true, RegisteredAt: during}, owned, false},
		"history with an older one":     {judge.Provenance{OnlyHistory: true, RegisteredAt: before}, "registered before", false},
		"history of a replacement":      {judge.Provenance{OnlyHistory: true, Inherited: true}, owned, false},
	} {
		p := row.facts
		p.TookAfter, p.TookBy, p.EndedAt = cmp.Or(p.TookAfter, launch), cmp.Or(p.TookBy, launch), death
		if got := p.Ownership(); got.Owned != (row.why == owned) || !strings.Contains(got.Why, row.why) || got.OnPurpose != row.onPurpose {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAReplacementHasTheNameAndThePrimaryAddressAndIsInNoFleet(t *testing.T) {
	at, elsewhere := netip.MustParseAddr("10.0.1.5"), netip.MustParseAddr("10.0.1.6")
	for name, row := range map[string]struct {
		earlier judge.Slot
		later   judge.Successor
		want    bool
	}{
		"both":            {judge.Slot{Name: "db", Primary: at}, judge.Successor{Slot: judge.Slot{Name: "DB", Primary: at}}, true},
		"another name":    {judge.Slot{Name: "db", Primary: at}, judge.Successor{Slot: judge.Slot{Name: "web", Primary: at}}, false},
		"another address": {judge.Slot{Name: "db", Primary: at}, judge.Successor{Slot: judge.Slot{Name: "db", Primary: elsewhere}}, false},
		"in a fleet": {
			judge.Slot{Name: "db", Primary: at}, judge.Successor{Slot: judge.Slot{Name: "db", Primary: at}, InFleet: true}, false,
		},
		"no name":    {judge.Slot{Primary: at}, judge.Successor{Slot: judge.Slot{Primary: at}}, false},
		"no address": {judge.Slot{Name: "db"}, judge.Successor{Slot: judge.Slot{Name: "db"}}, false},
	} {
		if got := row.later.Replaces(row.earlier); got != row.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
