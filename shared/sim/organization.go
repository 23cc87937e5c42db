package sim

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Organization is the accounts beside the janitor's own, and its units.
type Organization struct {
	Members map[string]*Member
	// Parents maps each unit to the one above it. An account or a unit with none is in the root.
	Parents map[string]string
	// OwnName is what it calls the janitor's own account.
	OwnName string
}

// Member is an account of the organization.
type Member struct {
	Name, Unit, State string
	Regions           []string
	// Roleless refuses every AssumeRole.
	Roleless bool
}

// AddMember adds an active account with these regions enabled, and returns its first region.
func (w *World) AddMember(account, unit string, regions ...string) *Region {
	w.Organization.Members[account] = &Member{Unit: unit, State: "ACTIVE", Regions: regions}
	return w.Region(account, regions[0])
}

// organizationPage is as much of a request as the lists need.
type organizationPage struct{ ParentID, NextToken string }

func listAccounts(q *query) *Fault {
	var in organizationPage
	_ = json.Unmarshal(q.body, &in) // an empty request lists all
	type account struct {
		ID          string `json:"Id"`
		Name, State string
	}
	members := maps.Clone(q.world.Organization.Members)
	members[Account] = &Member{Name: q.world.Organization.OwnName, State: "ACTIVE"}
	ids := where(slices.Sorted(maps.Keys(members)), func(id string) bool { return in.ParentID == "" || members[id].Unit == in.ParentID })
	ids, next := page(q.world, ids, in.NextToken, 20)
	q.json(struct {
		Accounts  []account
		NextToken string `json:",omitempty"`
	}{shown(ids, func(id string) account { return account{id, members[id].Name, members[id].State} }), next})
	return nil
}

func listUnits(q *query) *Fault {
	var in organizationPage
	_ = json.Unmarshal(q.body, &in) // a unit that is not named is not found
	parents := q.world.Organization.Parents
	if _, exists := parents[in.ParentID]; !exists {
		return refused("ParentNotFoundException", "There is no such unit")
	}
	type unit struct {
		ID string `json:"Id"`
	}
	ids, next := page(q.world, where(slices.Sorted(maps.Keys(parents)), func(id string) bool {
		return parents[id] == in.ParentID
	}), in.NextToken, 20)
	q.json(struct {
		OrganizationalUnits []unit
		NextToken           string `json:",omitempty"`
	}{shown(ids, func(id string) unit { return unit{id} }), next})
	return nil
}

func describeRegions(q *query) *Fault {
	member := cmp.Or(q.world.Organization.Members[q.Account], &Member{Regions: []string{RegionName}})
	each(&q.document, "regionInfo", "item", member.Regions, func(name string) { q.set("regionName", name) })
	return nil
}

// listSubscriptions serves the tenant's list, and the descendants of its one management group.
func (c *armCall) listSubscriptions() (reply, *Fault) {
	type entry struct {
		ID             string `json:"id"`
		SubscriptionID string `json:"subscriptionId,omitempty"`
		State          string `json:"state,omitempty"`
	}
	states := map[string]string{Subscription: "Enabled"}
	maps.Copy(states, c.OtherSubscriptions)
	all := shown(slices.Sorted(maps.Keys(states)), func(id string) entry { return entry{"/subscriptions/" + id, id, states[id]} })
	switch {
	case c.path == "/subscriptions":
		return listReply(c, all)
	case !strings.HasSuffix(c.path, "/"+ManagementGroup+"/descendants"):
		return reply{}, &Fault{Status: http.StatusForbidden}
	}
	type descendant struct {
		ID         string            `json:"id"`
		Properties map[string]string `json:"properties,omitempty"`
	}
	below := shown(all, func(e entry) descendant {
		return descendant{e.ID, map[string]string{"displayName": "subscription-" + e.SubscriptionID[len(e.SubscriptionID)-4:]}}
	})
	return listReply(c, append(below, descendant{ID: "/providers/Microsoft.Management/managementGroups/below"}))
}
