package doctor

import (
	"fmt"
	"path"
	"strings"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

// need is a set of actions that is checked as one.
type need struct {
	name    string
	actions []string
	// sample is the end of an ARN of the kind that the actions write.
	// Asked about "*", IAM would deny what a policy grants on just that kind.
	sample string
	// zone, in place of that, is the one of dns.zones on which they are needed.
	zone string
}

// needs lists the reads of the rules that run, since all of those report, and the writes of those that are enforced in an account.
func (s *Setup) needs(cloud, account string) []need {
	c := s.Engine.Config
	list := []need{{name: "reading", actions: catalog.Reads(cloud)}}
	for _, rule := range catalog.Rules() {
		access := rule.On(cloud)
		if further := rule.FurtherReads(cloud); len(further) > 0 && c.Runs(rule.Name) {
			list = append(list, need{name: "the reads of " + rule.Name, actions: further})
		}
		switch {
		case access.Write.Action == "" || !s.enforced(rule.Name, account):
			continue
		case access.Write.OnZones:
			for _, zone := range c.DNS.Zones {
				if strings.HasPrefix(zone, "/") == (cloud == "azure") {
					list = append(list, need{name: rule.Name + " on " + path.Base(zone), actions: access.Write.Permissions(), zone: zone})
				}
			}
		default:
			actions := lists.Where(access.Write.Permissions(), func(action string) bool {
				return action != "ec2:StopInstances" || c.Duplicates.StopFirst > 0
			})
			list = append(list, need{name: rule.Name, actions: actions, sample: access.Write.Sample})
		}
		if option := access.Option; c.TurnsOn(option.Setting) {
			list = append(list, need{name: option.Setting, actions: option.Permissions(), sample: option.Sample})
		}
	}
	return list
}

// judge adds the check for one need.
func (s *Setup) judge(n need, where, who string, missing []string) {
	name := "permissions for " + n.name + " in"
	if len(missing) == 0 {
		s.addIn(where, report.OK, name, who+" has "+text.Count(len(n.actions), "action")+" of "+fmt.Sprint(len(n.actions)), "")
		return
	}
	fix := "Grant them to " + who + "."
	if s.Deployment != nil {
		fix = "Deploy again with the rule's parameter on, in each account or subscription. If it is on, " +
			"look for a policy that denies the action."
	}
	s.addIn(where, report.Failing, name, who+" lacks "+strings.Join(missing, ", "), fix)
}
