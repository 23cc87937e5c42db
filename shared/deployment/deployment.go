// Package deployment reads the settings of a deployed janitor, so that the command line can act as one with it,
// and checks that work can reach it.
package deployment

import (
	"context"
	"maps"
	"strings"
	"time"

	"cloudjanitor/shared/report"
)

// Deployment is a stack, a Lambda function or a function app.
type Deployment struct {
	// Settings are the JANITOR_ variables as the function has them.
	Settings map[string]string
	// Role is the function's role on AWS, and Principal its identity's object ID on Azure.
	Role, Principal string
	// Since is when it was deployed, or else last changed. It is zero if that is not known.
	Since time.Time
	// Wiring checks each link between an event and the function. A link that cannot be read gives a check that was not made.
	Wiring func(context.Context) []report.Check
}

func ownSettings(all map[string]string) map[string]string {
	own := maps.Clone(all)
	maps.DeleteFunc(own, func(name, _ string) bool { return !strings.HasPrefix(name, "JANITOR_") })
	return own
}

// checks gathers the results of Wiring.
type checks []report.Check

func (c *checks) pass(name, detail string) {
	*c = append(*c, report.Check{Name: name, Status: report.OK, Detail: detail})
}

func (c *checks) fail(name, detail, fix string) {
	*c = append(*c, report.Check{Name: name, Status: report.Failing, Detail: detail, Fix: fix})
}

func (c *checks) unread(name string, err error) {
	*c = append(*c, report.Check{
		Name: name, Status: report.NotChecked, Detail: err.Error(), Fix: "docs/permissions.md has what the command line needs.",
	})
}
