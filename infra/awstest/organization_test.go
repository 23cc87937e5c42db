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
