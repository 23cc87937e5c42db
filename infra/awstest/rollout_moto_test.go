//go:build integration

package awstest

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/organizations"

	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/rig"
)

// beforeMoto returns the URL of a server that answers the calls for which answer has a result, and passes the others on to moto.
func beforeMoto(t *testing.T, moto string, answer func(call url.Values) (result string)) string {
	target, err := url.Parse(moto)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)           // moto refuses one that is cut short
		call, _ := url.ParseQuery(string(body)) // one in JSON has no Action
		if result := answer(call); result != "" {
			fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", call.Get("Action"), result)
			return
		}
		// moto makes a StackSet's stacks, and mishandles AWS::NoValue in a list. It is left the templates' parameters.
		if parameters, _, is := strings.Cut(call.Get("TemplateBody"), "\nConditions:"); is {
			call.Set("TemplateBody", parameters+"\nResources: {}\n")
			body = []byte(call.Encode())
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return front.URL
}

// described is the stack as DescribeStacks gives it. moto cannot make it from the template.
func (s *stack) described() string {
	member := func(kind, key, value string) string {
		var escaped strings.Builder
		must(s.t, xml.EscapeText(&escaped, []byte(value)))
		return fmt.Sprintf("<member><%[1]sKey>%[2]s</%[1]sKey><%[1]sValue>%[3]s</%[1]sValue></member>", kind, key, &escaped)
	}
	var given, outputs string
	for name := range s.source.Parameters {
		given += member("Parameter", name, s.values[name])
	}
	for name := range s.source.Outputs {
		outputs += member("Output", name, s.output(name))
	}
	return "<Stacks><member><Parameters>" + given + "</Parameters><Outputs>" + outputs + "</Outputs></member></Stacks>"
}

func TestWithTheRealCLITheRollOutReachesAMemberAndKeepsItsOperatorWhenRunAgain(t *testing.T) {
	t.Setenv("MOTO_ACCOUNT_ID", sim.Account)
	moto := rig.Moto(t)
	accounts, sets := organizations.NewFromConfig(rig.AWSConfig(moto)), cloudformation.NewFromConfig(rig.AWSConfig(moto))
	made, err := accounts.CreateOrganization(t.Context(), &organizations.CreateOrganizationInput{})
	must(t, err)
	joined, err := accounts.CreateAccount(t.Context(),
		&organizations.CreateAccountInput{AccountName: new("dev"), Email: new("dev@example.com")})
	must(t, err)
	described := deploy(t, janitorTemplate, parameters{
		"Organization": *made.Organization.Id, "EnforceDeadTargets": "true", "EnforceIn": member + "," + unit,
	}).described()
	env := rig.AWSEnv(beforeMoto(t, moto, func(call url.Values) string {
		return map[string]string{"DescribeStacks": described, "DescribeOrganizationsAccess": "<Status>ENABLED</Status>"}[call.Get("Action")]
	}))
	const operator = "arn:aws:iam::" + sim.Account + ":role/sre"
	for _, c := range []struct {
		flags    []string
		operator string
	}{{[]string{"--operator", operator, "--boundary", "teams"}, operator}, {nil, operator}, {[]string{"--operator", "none"}, ""}} {
		expect.Mentions(t, run(t, 0, env, "bash", append([]string{rollOutScript, "--stack", stackName}, c.flags...)...), "is covered")
		set, err := sets.DescribeStackSet(t.Context(), &cloudformation.DescribeStackSetInput{StackSetName: new("janitor-role")})
		must(t, err)
		given := parameters{}
		for _, p := range set.StackSet.Parameters {
			given[*p.ParameterKey] = *p.ParameterValue
		}
		expect.Equal(t, fmt.Sprint("after ", c.flags), []string{given["OperatorArn"], given["PermissionsBoundary"], given["EnforceIn"]},
			[]string{c.operator, "teams", member + "," + unit})
	}
	_, err = sets.DescribeStackInstance(t.Context(), &cloudformation.DescribeStackInstanceInput{
		StackSetName: new("janitor-events"), StackInstanceAccount: joined.CreateAccountStatus.AccountId,
		StackInstanceRegion: new(sim.RegionName),
	})
	must(t, err)
}
