package aws_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/explain"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

func TestAmongManyInterfacesNoLookUpWalksTheRegion(t *testing.T) {
	w := simtest.NewWeb()
	w.Config.Enforce = []string{"dead-targets", "leaked-interfaces", "stale-routes"}
	w.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	w.AWS.LeakInterface(w.Doomed, "10.0.2.10")
	w.AWS.AddRouteTable(map[string]string{"10.244.1.0/24": w.Doomed.Interfaces[0].ID})
	w.Scan()
	w.Replay(w.Kill(w.Doomed))
	w.SweepPastGrace()
	_, err := explain.Subject(t.Context(), w.Engine(), live, false)
	expect.Equal(t, "the error of explain", err, nil)
	expect.Equal(t, "removals", len(w.Changes), 3)
	for _, c := range w.Calls {
		query := c.Form.Encode()
		indexed := regexp.MustCompile(`Name=(vpc-id|subnet-id|attachment.instance-id)&|NetworkInterfaceId.1=`).MatchString(query)
		if c.Action == "ec2:DescribeNetworkInterfaces" && !indexed {
			t.Errorf("no index serves %s", query)
		}
	}
}

func TestAWrongClockIsNamedAsThat(t *testing.T) {
	for code, message := range map[string]string{
		"RequestExpired": "Request has expired.", "SignatureDoesNotMatch": "Signature expired: it is too early.",
		"InvalidSignatureException": "Signature not yet current: it is too late.",
	} {
		w := simtest.NewWeb()
		w.Fail(t, "DescribeInstances", 0, sim.Fault{Status: http.StatusBadRequest, Code: code, Message: message})
		expect.Mentions(t, strings.Join(w.Scan().Errors, "\n"), "this machine's clock")
	}
}

func TestInvocationsShareRoute53sRate(t *testing.T) {
	const invocations, zones = 5, 20
	s := stage.New().OnAWS()
	for n := range zones {
		s.AWS.AddZone(fmt.Sprint("zone-", n, ".example"), s.AWS.VPC)
	}
	s.Config.Include = []string{"stale-dns-records"}
	cloud, err := aws.New(aws.Options{
		SDK: sim.AWSConfig(s.World), Scope: *s.Config.AWS, CallsPerSecond: 100, Invocations: invocations, Clock: s.Time,
		Clusters: kube.New(nil, kube.Sources{}, nil, s.Time),
	})
	expect.Equal(t, "the error", err, nil)
	e, began := s.Engine(), s.Time.Now()
	e.Clouds = []engine.Cloud{cloud}
	expect.Quiet(t, e.Run(t.Context(), engine.Request{Signals: e.Everything()}))
	calls := s.Count("GetHostedZone") + s.Count("ListResourceRecordSets")
	// Route 53 allows an account ten calls a second, and its own controllers need their part.
	if perSecond := float64(invocations*calls) / s.Time.Now().Sub(began).Seconds(); calls != 2*zones || perSecond > 6 {
		t.Errorf("%d calls, and together the invocations would make %.1f a second", calls, perSecond)
	}
}
