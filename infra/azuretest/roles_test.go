package azuretest

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/catalog"
)

// role is an entry of roles.json.
type role struct {
	Name            string
	Actions, Linked []string
}

func roles(t *testing.T) map[string]role {
	byName := map[string]role{}
	for _, r := range decode[[]role](t, module(t, "roles.json")) {
		byName[r.Name] = r
	}
	return byName
}

// azureRules names the rules that run on Azure, and those of them that write.
func azureRules() (all, writing []string) {
	for _, r := range catalog.Rules() {
		if len(r.Azure.Read) > 0 {
			all = append(all, r.Name)
		}
		if r.Azure.Write.Action != "" {
			writing = append(writing, r.Name)
		}
	}
	return all, writing
}

func TestEveryRuleHasASceneAndEveryRuleThatWritesARole(t *testing.T) {
	all, writing := azureRules()
	same(t, "scenes", slices.Collect(maps.Keys(scenes())), append(all, refresh))
	for _, rule := range catalog.Optional("azure") {
		writing = append(writing, readerFor(rule.Name))
	}
	same(t, "roles.json", slices.Collect(maps.Keys(roles(t))), append(writing, reader, refresh))
}

// readerFor names the role that adds an optional rule's reads.
func readerFor(rule string) string { return reader + " " + rule }

func TestEachWritingRoleIsExactlyWhatItsRuleWrites(t *testing.T) {
	_, writing := azureRules()
	for _, name := range append(writing, refresh) {
		var actions, linked []string
		for _, c := range play(t, name, true) {
			if linked = append(linked, c.Linked...); c.Write {
				actions = append(actions, c.Action)
			}
		}
		same(t, "the role "+name, roles(t)[name].Actions, actions)
		same(t, "the linked part of the role "+name, roles(t)[name].Linked, linked)
	}
}

// A pool is written whole, and each entry that stays names either a network or a subnet.
func TestThePoolRoleMayKeepEntriesOfANetworkAndOfASubnet(t *testing.T) {
	same(t, "the linked part of the role "+poolRule, roles(t)[poolRule].Linked, []string{
		"Microsoft.Network/virtualNetworks/joinLoadBalancer/action",
		"Microsoft.Network/virtualNetworks/subnets/joinLoadBalancer/action",
	})
}

func TestTheReadingRolesAreExactlyWhatTheRulesRead(t *testing.T) {
	var common []string
	for name := range scenes() {
		var reads []string
		_, writes := roles(t)[name]
		for _, c := range play(t, name, writes) {
			if !c.Write {
				reads = append(reads, c.Action)
			}
		}
		if catalog.Find(name).Optional {
			same(t, "the role "+readerFor(name), roles(t)[readerFor(name)].Actions, without(reads, roles(t)[reader].Actions))
		} else {
			common = append(common, reads...)
		}
	}
	same(t, "the reading role", set(roles(t)[reader].Actions, roles(t)[reader].Linked), common)
}

func TestWithNothingEnforcedTheReadingRoleSuffices(t *testing.T) {
	for name := range scenes() {
		for _, c := range play(t, name, false) {
			missing := without(append(c.Linked, c.Action), set(roles(t)[reader].Actions, roles(t)[readerFor(name)].Actions))
			if len(missing) > 0 {
				t.Errorf("%s needs %v only to report", name, missing)
			}
		}
	}
}

// A write to a scale set or a VM amounts to running code on it.
func TestNoRoleHasAWildcardOrWritesOutsideTheNetwork(t *testing.T) {
	for name, r := range roles(t) {
		for _, action := range set(r.Actions, r.Linked) {
			writes := !strings.HasSuffix(action, "/read")
			if strings.Contains(action, "*") ||
				writes && (strings.HasPrefix(name, reader) || !strings.HasPrefix(action, "Microsoft.Network/")) {
				t.Errorf("the role %s has %s", name, action)
			}
		}
	}
}
