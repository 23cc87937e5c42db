package awstest

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"cloudjanitor/functions/aws/lambdatest"
	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/doctor"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/state/dynamo"
)

func with(given, more parameters) parameters {
	all := maps.Clone(more)
	maps.Copy(all, given)
	return all
}

func everyOption() parameters {
	return parameters{
		"Config": fullConfig, "MemberRoleName": "cloud-janitor", "KubeconfigSecrets": secret, "EksClusters": eksCluster,
		"DnsZones": zonesOf(sim.Account, member), "Subnets": "subnet-1,subnet-2", "SecurityGroups": "sg-1",
	}
}

func deployMember(t *testing.T, given parameters) *stack {
	return deploy(t, memberTemplate, with(given, parameters{
		"AWS::AccountId": member, "DnsZones": zonesOf(member), "JanitorRoleArn": deploy(t, janitorTemplate, nil).output("RoleArn"),
	}))
}

// fits compares the role with the requests in both directions.
func (s *stack) fits(requests []request) {
	s.t.Helper()
	policy := s.policy()
	for _, r := range requests {
		if !s.allows(policy, r) {
			s.t.Errorf("missing: %s on %s", r.action, r.resource)
		}
	}
	// Config alone can ask for all regions, so their list is always granted.
	if spare := s.spare(policy, append(requests, request{action: "ec2:DescribeRegions"})); len(spare) > 0 {
		s.t.Errorf("spare: %q", spare)
	}
}

func TestTheRoleGrantsWhatTheCodeCallsAndNothingElse(t *testing.T) {
	eachSetting(t, func(t *testing.T, _ []catalog.Rule, given parameters) {
		s := deploy(t, janitorTemplate, with(given, parameters{"Config": plainConfig, "DnsZones": zonesOf(sim.Account)}))
		l := s.lambda()
		exercise(t, l, l.AWS)
		s.fits(append(made(s, l, sim.Account), byLambda(s, false)...))
	})
}

func TestWithEveryOptionBothRolesGrantWhatTheCodeCallsAndNothingElse(t *testing.T) {
	eachSetting(t, func(t *testing.T, _ []catalog.Rule, given parameters) {
		s := deploy(t, janitorTemplate, with(given, everyOption()))
		l := s.lambda()
		exercise(t, l, l.AWS, l.Region(member, sim.RegionName))
		s.fits(append(made(s, l, sim.Account), byLambda(s, true)...))
		deployMember(t, given).fits(made(s, l, member))
	})
}

func TestTheOperatorGainsWhatUndoAndDoctorCallAndNothingElse(t *testing.T) {
	given := parameters{}
	for _, rule := range writers() {
		given[parameterOf(rule.Name)] = "true"
	}
	s := deploy(t, janitorTemplate, with(given, everyOption()))
	l := s.lambda()
	r := l.Region(member, sim.RegionName)
	l.AWS.AddZone("internal.example", l.AWS.VPC)
	exercise(t, l, r)
	undone := stoppableTwin(l, r, "undone")
	operate(t, l)
	stoppableTwin(l, r, "left")
	sweepAfter(l, 24*time.Hour)
	if !undone.Running() {
		t.Error("undo did not start the twin again")
	}
	deployMember(t, with(given, parameters{"OperatorArn": operatorRole})).fits(made(s, l, member))
}

func TestTheRulesParameterGrantsTheStopThatComesFirstByDefault(t *testing.T) {
	for config, stopped := range map[string]time.Duration{plainConfig: 24 * time.Hour,
		"{podCIDRs: [10.128.0.0/14], duplicates: {stopFirst: 3d}}": 72 * time.Hour} {
		s := deploy(t, janitorTemplate, parameters{"EnforceDuplicateInstances": "true", "Config": config})
		l := s.lambda()
		exercise(t, l, l.AWS)
		twin := stoppableTwin(l, l.AWS, "worker")
		if !slices.ContainsFunc(l.Letters, func(m lambdatest.Letter) bool {
			return strings.Contains(m.Body, twin.ID) && strings.Contains(m.Body, "janitor undo")
		}) {
			t.Errorf("nobody was told of the stop in time to take it back: %v", l.Letters)
		}
		if sweepAfter(l, stopped-4*time.Hour); twin.State != "stopped" || !twin.Died.IsZero() {
			t.Errorf("before %s the twin is %+v", stopped, twin)
		}
		if sweepAfter(l, 4*time.Hour); twin.Died.IsZero() {
			t.Errorf("after %s the twin is still there", stopped)
		}
		s.fits(append(made(s, l, sim.Account), byLambda(s, false)...))
	}
}

// operate undoes every removal and runs doctor, as the command line does with --stack.
func operate(t *testing.T, l *lambdatest.Lambda) {
	l.OnAWS().Config.AWS.Roles = []string{memberRole}
	l.Config.DNS.Zones = []string{sim.ZoneID(member, 0)}
	e := l.EngineOn(l, dynamo.New(sim.AWSConfig(l), "Table", l.Time))
	entries, err := e.Journal(context.Background(), l.Time.Now().AddDate(0, 0, -7))
	must(t, err)
	for _, entry := range entries {
		// Some cannot be undone, and EC2 refuses the route to a dead node. Only the calls matter here.
		_, _ = e.Undo(context.Background(), entry.ID, false)
	}
	setup := doctor.Setup{Engine: e, AWS: e.Clouds[0].(*aws.Cloud), Clusters: kube.New(nil, kube.Sources{}, nil, l.Time)}
	setup.Examine(context.Background())
}

func TestBothRolesGrantTheActionsThatTheCatalogueNames(t *testing.T) {
	granted := func(statements []statement) (actions []string) {
		for _, st := range statements {
			if st.Effect == "Allow" {
				actions = append(actions, st.Action...)
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(actions)))
	}
	eachSetting(t, func(t *testing.T, enforced []catalog.Rule, given parameters) {
		// The backfill's read and the list of regions belong to no rule.
		needed, operating := list{"cloudtrail:LookupEvents", "ec2:DescribeRegions"}, list{"iam:SimulatePrincipalPolicy"}
		for _, rule := range catalog.Rules() {
			if !rule.Optional || given[parameterOf(rule.Name)]+given[includeParameterOf(rule.Name)] != "" {
				needed = append(needed, rule.AWS.Read...)
			}
			if undo := rule.AWS.Write.Undo; undo != "" {
				operating = append(operating, undo)
			}
			if rule.AWS.Write.UndoStarts {
				operating = append(operating, "kms:CreateGrant")
			}
		}
		for _, rule := range enforced {
			needed = append(needed, rule.AWS.Write.Permissions()...)
		}
		own := properties[role](deploy(t, janitorTemplate, with(given, parameters{"AWS::AccountId": member, "DnsZones": zonesOf(member)})),
			"Role").Policies[0].PolicyDocument.Statement
		operated := deployMember(t, with(given, parameters{"OperatorArn": operatorRole})).policy()
		for what, diff := range map[string]string{
			"the function's role":     cmp.Diff(granted([]statement{{Effect: "Allow", Action: needed}}), granted(own)),
			"the member's copy of it": cmp.Diff(own, deployMember(t, given).policy()),
			"the member's with an operator": cmp.Diff(granted([]statement{{Effect: "Allow", Action: slices.Concat(needed, operating)}}),
				granted(operated)),
		} {
			if diff != "" {
				t.Errorf("%s (-want +got):\n%s", what, diff)
			}
		}
	})
}

func TestTheDNSGrantCoversOnlyAddressRecordsOfTheListedZones(t *testing.T) {
	listed := zonesOf(sim.Account)
	for _, c := range []struct {
		given, zone, changes, types string
		want                        bool
	}{
		{listed, listed, "DELETE CREATE", "A AAAA", true},
		{listed, zonesOf(member), "DELETE", "A", false},
		{listed, listed, "DELETE", "A NS", false},
		{listed, listed, "UPSERT", "A", false},
		{"", listed, "DELETE", "A", false},
	} {
		s := deploy(t, janitorTemplate, parameters{"EnforceStaleDnsRecords": "true", "DnsZones": c.given})
		keys := parameters{"route53:ChangeResourceRecordSetsActions": c.changes, "route53:ChangeResourceRecordSetsRecordTypes": c.types}
		if s.allows(s.policy(), request{action: "route53:ChangeResourceRecordSets", resource: c.zone, keys: keys}) != c.want {
			t.Errorf("not so: %+v", c)
		}
	}
}
