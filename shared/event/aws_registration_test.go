package event

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestARegistrationGivesASignalForEachAddressOrInstance(t *testing.T) {
	const group = "arn:aws:elasticloadbalancing:us-east-2:111122223333:targetgroup/Web-1/0123456789abcdef"
	for _, c := range []struct {
		name, group, targets, more string
		want                       []string
		problem                    string
	}{
		{
			name: "each kind", group: group, targets: `{"id":"10.0.0.1"},{"id":"2001:DB8::1"},{"id":"i-0a1b2c3d"}`,
			want: []string{"10.0.0.1", "2001:db8::1", "i-0a1b2c3d"},
		},
		{name: "a function", group: group, targets: `{"id":"arn:aws:lambda:us-east-2:111122223333:function:f"}`},
		{name: "no targets", group: group},
		{name: "a failed call", group: group, targets: `{"id":"10.0.0.1"}`, more: `,"errorCode":"AccessDenied"`},
		{
			name: "one odd target", group: group, targets: `{"id":"web"},{"id":"10.0.0.1"}`, want: []string{"10.0.0.1"},
			problem: "malformed target",
		},
		{name: "an odd group", group: "web", targets: `{"id":"10.0.0.1"}`, problem: "malformed target group ARN"},
	} {
		t.Run(c.name, func(t *testing.T) {
			decoded := DecodeBytes(fmt.Appendf(nil,
				`{"eventVersion":"1.09","eventTime":"2026-03-04T10:15:00Z","eventSource":"elasticloadbalancing.amazonaws.com",`+
					`"eventName":"RegisterTargets","awsRegion":"us-east-2","requestParameters":{"targetGroupArn":%q,"targets":[%s]}%s}`,
				c.group, c.targets, c.more))
			var got []string
			for _, s := range decoded.Signals {
				if got = append(got, s.Target); s.Kind != Registered || s.Resource != group || s.Account != "111122223333" {
					t.Errorf("signal: %+v", s)
				}
			}
			err := decoded.Err()
			if !slices.Equal(got, c.want) || (err != nil) != (c.problem != "") || !strings.Contains(fmt.Sprint(err), c.problem) {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
}
