package awstest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cloudjanitor/functions/aws/lambdatest"
	"cloudjanitor/shared/sim"
)

const (
	unit          = "ou-ab12-prod0001"
	memberCluster = "arn:aws:eks:eu-west-1:" + member + ":cluster/theirs"
)

func TestOneParameterCoversTheOrganizationAndBothRolesFitItsCalls(t *testing.T) {
	for _, units := range []string{"", unit} {
		s := deploy(t, janitorTemplate, parameters{
			"Organization": organization, "OrganizationUnits": units, "Regions": "all", "EnforceDeadTargets": "true",
			"NotifySecrets": secret,
			"Config": "{notify: [{type: slack, url: " + secret +
				"}], clusters: [{id: theirs, kubeconfig: eks:" + memberCluster + "}]}",
		})
		l := s.lambda()
		l.Secrets[secret], l.Organization.Parents[unit] = sim.Endpoint+sim.ReceiverPath+"slack\n", ""
		r := l.AddMember(member, unit, "eu-west-1")
		exercise(t, l, r)
		if len(r.Groups[0].Members()) > 0 || !strings.Contains(l.Posts[0].Body, member) {
			t.Errorf("the group holds %v, and Slack got %v", r.Groups[0].Members(), l.Posts)
		}
		own := append(made(s, l, sim.Account), byLambda(s, false)...)
		// Its own account has no leftovers, and so needs less than the member's.
		for _, theirs := range made(s, l, member) {
			if theirs.resource = strings.Replace(theirs.resource, member, sim.Account, 1); theirs.action != "eks:DescribeCluster" {
				own = append(own, theirs)
			}
		}
		s.fits(own)
		deployMember(t, parameters{"EnforceDeadTargets": "true", "EksClusters": memberCluster}).fits(made(s, l, member))
	}
}

func TestTrustEndsAtTheOrganizationInBothDirections(t *testing.T) {
	s := deploy(t, janitorTemplate, parameters{"Organization": organization})
	theirs := deployMember(t, parameters{"Organization": organization})
	for id, want := range map[string]bool{organization: true, "o-another1234": false} {
		assume := request{s.output("RoleArn"), "sts:AssumeRole", memberRole, parameters{"aws:ResourceOrgID": id, "aws:PrincipalOrgID": id}}
		if s.allows(s.policy(), assume) != want ||
			theirs.allows(properties[role](theirs, "Role").AssumeRolePolicyDocument.Statement, assume) != want {
			t.Errorf("with %s, allowed should be %t", id, want)
		}
	}
}

func TestTheTopicsMessagesNameTheirPlaceAndCanBeFilteredOrPostedToChat(t *testing.T) {
	removal := func(format string) lambdatest.Letter {
		l := deploy(t, janitorTemplate, parameters{"EnforceDeadTargets": "true", "TopicFormat": format}).lambda()
		exercise(t, l, l.AWS)
		return l.Letters[slices.IndexFunc(l.Letters, func(m lambdatest.Letter) bool { return strings.Contains(m.Subject, "1 removed") })]
	}
	mail := removal("text")
	want := map[string]string{
		"stack": `["janitor"]`, "outcome": `["removed"]`, "rule": `["dead-targets"]`, "account": `["` + sim.Account + `"]`,
		"region": `["us-east-2"]`,
	}
	if diff := cmp.Diff(want, mail.Attributes); diff != "" || !strings.Contains(mail.Subject, sim.Account+", us-east-2") {
		t.Errorf("the subject is %q, and the attributes (-want +got):\n%s", mail.Subject, diff)
	}
	var chat struct {
		Version, Source string
		Content         struct{ Title, Description string }
	}
	must(t, json.Unmarshal([]byte(removal("chat").Body), &chat))
	if chat.Version != "1.0" || chat.Source != "custom" || !strings.Contains(chat.Content.Title, sim.Account) ||
		!strings.Contains(chat.Content.Description, "janitor undo") {
		t.Errorf("for chat: %+v", chat)
	}
}

func TestAWriteIsGrantedOnlyWhereItIsEnforced(t *testing.T) {
	const root, instance = organization + "/r-ab12/", "arn:aws:ec2:us-east-2:" + member + ":instance/i-1"
	for _, c := range []struct {
		name, enforceIn, path string
		granted               bool
	}{
		{"everywhere", "", root, true},
		{"its account is listed", "999999999999," + member, root, true},
		{"its unit is listed", "999999999999," + unit, root + unit + "/", true},
		{"a unit above its own is listed", unit + ",999999999999", root + unit + "/ou-ab12-below001/", true},
		{"the root is listed", "r-ab12", root + unit + "/", true},
		{"another account is listed", "999999999999", root + unit + "/", false},
		{"another unit is listed", unit, root + "ou-ab12-dev00001/", false},
		{"it is in no organization", unit, "", false},
	} {
		given := parameters{"EnforceDuplicateInstances": "true", "EnforceIn": c.enforceIn, "AWS::AccountId": member}
		keys := parameters{"aws:PrincipalAccount": member, "aws:PrincipalOrgPaths": c.path}
		for _, s := range []*stack{deploy(t, janitorTemplate, given), deployMember(t, given)} {
			for action, want := range map[string]bool{
				"ec2:TerminateInstances": c.granted, "ec2:DescribeInstanceAttribute": c.granted, "ec2:DescribeInstances": true,
			} {
				if got := s.allows(s.policy(), request{"", action, instance, keys}); got != want {
					t.Errorf("%s: %s is granted: %t", c.name, action, got)
				}
			}
		}
	}
}

func TestEnforceInLeavesLambdaItsInterfacesAndTheOperatorTheUndo(t *testing.T) {
	const zone, eni = "arn:aws:route53:::hostedzone/Z1", "arn:aws:ec2:us-east-2:" + sim.Account + ":network-interface/eni-1"
	s := deploy(t, janitorTemplate, with(everyOption(), parameters{"EnforceIn": member, "EnforceLeakedInterfaces": "true"}))
	if !s.allows(s.policy(), request{action: "ec2:DeleteNetworkInterface", resource: eni}) ||
		s.allows(s.policy(), request{"", "ec2:DeleteNetworkInterface", eni, parameters{"lambda:SourceFunctionArn": "function"}}) {
		t.Error("Lambda must be able to delete an interface, and the code must not")
	}
	for operator, want := range map[string]bool{"": false, "arn:aws:iam::" + sim.Account + ":role/sre": true} {
		theirs := deployMember(t, parameters{
			"EnforceIn": unit, "EnforceStaleDnsRecords": "true", "DnsZones": zone, "OperatorArn": operator,
		})
		if theirs.allows(theirs.policy(), request{action: "route53:ChangeResourceRecordSets", resource: zone}) != want {
			t.Errorf("with the operator %q, the zone should be writable: %t", operator, want)
		}
	}
}

func TestADeployedJanitorWritesInTheUnitOfEnforceInAndItsRoleMayListIt(t *testing.T) {
	s := deploy(t, janitorTemplate, parameters{"Organization": organization, "EnforceDeadTargets": "true", "EnforceIn": unit})
	l := s.lambda()
	l.Organization.Parents[unit] = ""
	inUnit, outside := l.AddMember(member, unit, sim.RegionName), l.AddMember("999999999999", "", sim.RegionName)
	exercise(t, l, inUnit)
	exercise(t, l, outside)
	if len(inUnit.Groups[0].Members()) > 0 || len(outside.Groups[0].Members()) == 0 {
		t.Errorf("the unit's group holds %v, and the other %v", inUnit.Groups[0].Members(), outside.Groups[0].Members())
	}
	for _, r := range made(s, l, sim.Account) {
		if !s.allows(s.policy(), r) {
			t.Errorf("the role lacks %s", r.action)
		}
	}
}
