package doctor_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/deployment"
	"cloudjanitor/shared/doctor"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

func setUp(s *stage.Stage) *doctor.Setup {
	e := s.Engine()
	cloud, _ := e.Clouds[0].(*aws.Cloud)
	return &doctor.Setup{Engine: e, State: "memory", AWS: cloud, Clusters: s.KubeClusters(s.World)}
}

func TestEachFaultIsNamedByItsCheckAndNothingIsWritten(t *testing.T) {
	fails := func(action string) func(*stage.Stage) {
		return func(s *stage.Stage) { s.Fail(t, action, 0, sim.Denied()) }
	}
	for _, c := range []struct {
		arrange       func(*stage.Stage)
		check, detail string
		status        report.Status
	}{
		{func(*stage.Stage) {}, "permissions for dead-targets", "", report.OK},
		{fails("GetCallerIdentity"), "AWS credentials", "GetCallerIdentity", report.Failing},
		{fails("GetCallerIdentity"), "AWS permissions", "need credentials", report.NotChecked},
		{fails("SimulatePrincipalPolicy"), "permissions for dead-targets", "SimulatePrincipalPolicy", report.NotChecked},
		{func(s *stage.Stage) { fails("kube:nodes")(s.WithCluster()) }, "cluster " + sim.ClusterID, "nodes", report.Failing},
		{func(s *stage.Stage) { s.Config.Enforce = []string{"stale-routes"} }, "configuration", "without podCIDRs", report.Note},
		{func(s *stage.Stage) { s.Config.Enforce = []string{"stale-dns-records"} }, "configuration", "without dns.zones", report.Note},
		{func(s *stage.Stage) {
			s.Config.Enforce, s.Config.Duplicates.StopFirst = []string{"duplicate-instances"}, 0
		}, "configuration", "none can be taken back", report.Note},
		{func(s *stage.Stage) { _, _ = s.Engine().Pause(t.Context(), "an incident") }, "pause", "an incident", report.Note},
		{func(*stage.Stage) {}, "last sweep", "none has finished", report.Note},
	} {
		s := stage.New("dead-targets").OnAWS()
		c.arrange(s)
		checks := setUp(s).Examine(t.Context())
		if !slices.ContainsFunc(checks, func(got report.Check) bool {
			return strings.HasPrefix(got.Name, c.check) && strings.Contains(got.Detail, c.detail) && got.Status == c.status
		}) {
			t.Errorf("%s is not %v with %q: %+v", c.check, c.status, c.detail, checks)
		}
		expect.Equal(t, "healthy with "+c.check, doctor.Healthy(checks), c.status == report.OK || c.status == report.Note)
		simtest.Untouched(t, s)
	}
}

func TestADeploymentIsHealthyOnlyIfItIsNewOrItsFunctionHasSweptLately(t *testing.T) {
	const soon, late = doctor.Overdue - time.Minute, doctor.Overdue + time.Minute
	for _, c := range []struct {
		name           string
		ago            time.Duration
		swept, healthy bool
	}{
		{"swept lately", soon, true, true}, {"swept long ago", late, true, false},
		{"new", soon, false, true}, {"never swept", late, false, false},
	} {
		s := stage.New().OnAWS()
		setup := setUp(s)
		setup.Deployment = &deployment.Deployment{Since: s.Time.Now(), Wiring: func(context.Context) []report.Check { return nil }}
		setup.Engine.Run(t.Context(), engine.Request{Signals: setup.Engine.Everything(), InFunction: c.swept})
		s.Wait(c.ago)
		s.Scan()
		expect.Equal(t, c.name, doctor.Healthy(setup.Examine(t.Context())), c.healthy)
	}
}
