package engine_test

import (
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/explain"
	"cloudjanitor/shared/plan"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

func TestWhatARunPassesOverIsNamedAndIsNoAllClear(t *testing.T) {
	for note, arrange := range map[string]func(*stage.Stage){
		"outside their network's subnets": func(s *stage.Stage) { s.OnAWS().AWS.AddGroup("on-premises", 443, "192.168.7.7") },
		"that no known controller made":   func(s *stage.Stage) { s.OnAWS().AWS.AddInterface(s.AWS.VPC, "10.0.3.3") },
		"loose interfaces of other accounts": func(s *stage.Stage) {
			s.OnAWS().AWS.AddInterface(s.AWS.VPC, "10.0.3.3").Owner = second
		},
		"clusters that are not configured": func(s *stage.Stage) {
			s.OnAWS().AWS.Launch("node", "10.0.3.3").Tags["kubernetes.io/cluster/other"] = "owned"
		},
		"Nodes that are not Ready": func(s *stage.Stage) {
			s.OnAWS().WithCluster().Cluster.AddNode("far", "gce://project/zone/far", false)
		},
		"the Nodes of AKS's scale sets": func(s *stage.Stage) { s.OnAzure().Azure.AddScaleSet("aks-main-12345678-vmss", "10.240.0.4") },
		"backends that no listed NIC holds": func(s *stage.Stage) {
			s.OnAzure().Azure.AddGateway("edge", "10.240.0.99")
			s.Config.Include = []string{"stale-gateway-members"}
		},
		"ignore hides 1 finding": func(s *stage.Stage) {
			s.OnAWS().AWS.AddGroup("web", 443, "10.0.3.3")
			s.Config.Ignore = []string{s.Scan().Findings[0].ID}
		},
	} {
		t.Run(note, func(t *testing.T) {
			s := stage.New()
			arrange(s)
			s.Wait(time.Hour)
			r := s.Scan()
			expect.Quiet(t, r)
			expect.NotJudged(t, r, note)
			expect.Mentions(t, report.Total(r), "the notes say what was not")
		})
	}
}

func TestOnlyARunThatJudgedAllItMetSaysThatNothingIsStale(t *testing.T) {
	w := simtest.NewWeb()
	w.WithCluster().Cluster.Kind = "none"
	expect.Mentions(t, report.Total(w.Scan()), "Nothing stale was found")
	expect.Mentions(t, report.Total(w.Engine().Apply(t.Context(), plan.Plan{}, nil)), "no all-clear")
}

func TestAGraceOutlastsRunsThatLackItsSettingAndExplainStartsNone(t *testing.T) {
	w := simtest.NewWeb()
	w.Group.Register("10.0.1.99", 443)
	w.Config.Unattributed = config.Remove
	ask := func() {
		_, err := explain.Subject(t.Context(), w.Engine(), "10.0.1.99", true)
		expect.Equal(t, "the error of explain", err, nil)
	}
	ask()
	w.Wait(w.Config.Grace)
	expect.Find(t, w.Sweep(), engine.Waiting, "10.0.1.99")
	w.Wait(w.Config.Grace / 2)
	w.Config.Unattributed = config.Default().Unattributed
	expect.Find(t, w.Sweep(), engine.Reported, "10.0.1.99")
	ask()
	w.Wait(w.Config.Grace / 2)
	w.Config.Unattributed = config.Remove
	expect.Find(t, w.Sweep(), engine.Removed, "10.0.1.99")
}
