package judge_test

import (
	"net/netip"
	"testing"

	"cloudjanitor/shared/judge"
)

func TestOnlyOneNodesDeadRouteIsRemoved(t *testing.T) {
	var pods []netip.Prefix
	for _, cidr := range []string{"10.244.0.0/16", "10.99.1.0/24", "fd00:10::/48"} {
		pods = append(pods, netip.MustParsePrefix(cidr))
	}
	for destination, want := range map[string]string{
		"10.244.1.0/24": "remove", "10.244.4.0/22": "remove", "10.244.1.7/32": "remove", "fd00:10:0:1::/64": "remove",
		"10.244.8.0/21": "wider than /22", "fd00:10:0:2::/63": "wider than /64",
		"10.244.0.0/16": "wider than /22", "10.99.1.0/24": "all of the pod range", "10.0.0.0/8": "wider than /22",
		"0.0.0.0/0":     "wider than /22",
		"10.245.1.0/24": "not in podCIDRs", "fd00:11::/64": "not in podCIDRs",
	} {
		t.Run(destination, func(t *testing.T) {
			to := netip.MustParsePrefix(destination)
			check(t, judge.Route{Destination: to, PodCIDRs: pods, Dead: "its hop is gone"}.Verdict(), want)
			check(t, judge.Route{Destination: to, Dead: "its hop is gone"}.Verdict(), "its hop is gone, but")
			check(t, judge.Route{Destination: to, PodCIDRs: pods, Dead: "its gateway is gone", NotToDeadMachine: true}.Verdict(),
				"its gateway is gone")
			check(t, judge.Route{Destination: to, PodCIDRs: pods}.Verdict(), "fine")
		})
	}
}
