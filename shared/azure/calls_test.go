package azure_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/stage"
	"cloudjanitor/shared/state"
)

// amongOtherSets has a hundred scale sets that have nothing to do with what a test adds.
func amongOtherSets() *stage.Stage {
	s := stage.New("stale-pool-members").OnAzure()
	for n := range 100 {
		s.Azure.AddScaleSet(fmt.Sprintf("aks-p%d-29012786-vmss", n), fmt.Sprint("10.240.9.", 10+n))
	}
	return s
}

func addNodes(s *stage.Stage, set *sim.ScaleSet, n int) []*sim.VM {
	for k := range n {
		s.Azure.ScaleOut(set, fmt.Sprint("10.240.1.", 10+k))
	}
	return s.Azure.Members(set)
}

func TestTheLastLookAtADeletedSetReadsNoOtherSetAndIsFresh(t *testing.T) {
	for _, nodes := range []int{12, 40} {
		s := amongOtherSets()
		set := s.Azure.AddScaleSet("aks-old-29012786-vmss")
		s.Azure.AddBalancer("kubernetes").AddPool("kubernetes", addNodes(s, set, nodes)...)
		s.Scan()
		s.Calls = nil
		expect.Equal(t, "removed", s.ReplaySettled(s.Azure.DeleteScaleSet(set).Event()).Count(engine.Removed), nodes)
		write := slices.IndexFunc(s.Calls, func(c sim.Call) bool { return c.Write })
		if age := s.Calls[write].Time.Sub(s.Calls[write-nodes].Time); len(s.Calls) > 3*nodes+25 || nodes == 12 && age > 5*time.Second {
			t.Errorf("%d calls for %d nodes, and a last look %s old", len(s.Calls), nodes, age)
		}
	}
}

func TestAnEventOfAFlexibleSetReadsNoOtherSet(t *testing.T) {
	s := amongOtherSets()
	set := s.Azure.AddScaleSet("flexible")
	set.Flexible = true
	nodes := addNodes(s, set, 3)
	s.Azure.AddBalancer("kubernetes").AddPool("kubernetes", nodes...)
	s.Scan()
	s.Azure.DeleteVM(nodes[0])
	s.Azure.DeleteNIC(nodes[0].NIC)
	s.Calls = nil
	expect.Find(t, s.Replay(s.Azure.Log(set.ID, "delete/action", "", "").Event()), engine.Waiting, "10.240.1.10")
	if len(s.Calls) > 20 {
		t.Errorf("%d calls", len(s.Calls))
	}
}

func TestACleanUpReadsTheActivityLogOnlyForAnEntryThatNamesAnUnknownSet(t *testing.T) {
	s := stage.New().OnAzure()
	set := s.Azure.AddScaleSet("web")
	s.Azure.AddBalancer("kubernetes").AddPool("kubernetes", addNodes(s, set, 2)...)
	review := func() (engine.Review, int) {
		s.Calls, s.Store = nil, state.NewMemory(s.Time)
		r := s.Engine().Review(t.Context(), s.Time.Now().Add(-engine.AuditRetention),
			engine.Request{Rules: []string{"stale-pool-members"}}, nil)
		return r, len(lists.Where(s.Calls, func(c sim.Call) bool { return strings.Contains(c.Action, "eventtypes") }))
	}
	_, reads := review()
	expect.Equal(t, "reads while all is well", reads, 0)
	s.Azure.DeleteScaleSet(set)
	s.Wait(80 * 24 * time.Hour)
	r, reads := review()
	expect.Equal(t, "offered", len(r.Offer.Items), 2)
	expect.Equal(t, "reads of 80 quiet days", reads, 7)
}
