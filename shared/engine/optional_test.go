package engine_test

import (
	"slices"
	"testing"
	"time"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

// costly has a machine on each cloud that leaves all that the optional rules report.
func costly(include ...string) *stage.Stage {
	s := stage.New().OnAWS().OnAzure()
	s.Config.Include = include
	instance, vm := s.AWS.Launch("build-0", "10.0.1.5"), s.Azure.AddVM("build-1", "10.240.0.4")
	s.AWS.AddVolume(500, instance)
	s.AWS.AddElasticIP("203.0.113.7", instance)
	s.AWS.AddVolume(100, nil).Tags["CSIVolumeName"] = "pvc-1"
	s.Azure.AddDisk("data", 128, vm)
	s.Azure.AddPublicIP("front", "203.0.113.8", vm.NIC)
	s.Azure.AddPublicIP("outbound", "203.0.113.9", nil).NATGateway = true
	s.Azure.AddGateway("ingress", "10.240.0.4", "192.168.0.9")
	s.Wait(time.Hour)
	s.Scan()
	s.AWS.Terminate(instance)
	s.Azure.DeleteVM(vm)
	s.Azure.DeleteNIC(vm.NIC)
	s.Wait(time.Hour / 2)
	return s
}

func TestWhatCostsMoneyIsReportedWithTheMachineThatLeftItAndTotalled(t *testing.T) {
	s := costly("orphan-disks", "idle-addresses", "stale-gateway-members")
	r := s.Sweep()
	for _, words := range [][]string{
		{"orphan-disks", "build-0", "$40.00"}, {"idle-addresses", "build-0", "$3.65"},
		{"orphan-disks", "build-1", "$19.71"}, {"idle-addresses", "build-1", "$3.65"}, {"stale-gateway-members", "build-1", "10.240.0.4"},
	} {
		expect.Find(t, r, engine.Reported, words...)
	}
	status, err := s.Engine().Status(t.Context(), engine.StatusQuery{Wanted: func(string) bool { return true }})
	expect.Equal(t, "findings", len(r.Findings), 5)
	expect.Equal(t, "the report's total", r.MonthlyCost, 67.01)
	expect.Equal(t, "the status's total", status.MonthlyCost, 67.01)
	expect.Equal(t, "the error", err, nil)
	simtest.Untouched(t, s)
}

func TestAnOptionalRuleMakesNoCallUntilItIsNamed(t *testing.T) {
	s := costly()
	expect.Quiet(t, s.Sweep())
	for _, c := range s.Calls {
		if !slices.Contains(slices.Concat(catalog.Reads("aws"), catalog.Reads("azure"), []string{"sts:GetCallerIdentity"}), c.Action) {
			t.Errorf("it called %s", c.Action)
		}
	}
	expect.Equal(t, "the rules left out", s.Engine().LeftOut(engine.Request{}), []string{
		"stale-dns-records", "orphan-disks", "idle-addresses", "deleted-clusters", "stale-gateway-members",
	})
}
