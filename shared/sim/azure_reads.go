package sim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// collection serves a GET of one thing or a list of them. Lists leave out, without a sign, what is hidden or new.
func collection[T any](
	c *armCall, all []*T, about func(*T) (id string, created time.Time), show func(*T) resource, notFound string,
) (reply, *Fault) {
	scope, tail, _ := strings.Cut(c.path, "/providers/")
	if strings.Count(tail, "/")%2 == 0 {
		for _, thing := range all {
			if id, _ := about(thing); strings.EqualFold(id, c.path) {
				return jsonReply(http.StatusOK, show(thing)), nil
			}
		}
		return missing(notFound)
	}
	var listed []resource
	for _, thing := range all {
		if id, created := about(thing); inside(id, scope) && !c.hidden(id) && !created.After(c.now().Add(-c.Lag)) {
			listed = append(listed, show(thing))
		}
	}
	return listReply(c, listed)
}

func (c *armCall) pools() (all []*Pool) {
	for _, b := range c.Balancers {
		all = append(all, b.Pools...)
	}
	return all
}

func (c *armCall) read() (reply, *Fault) {
	aboutVM := func(vm *VM) (string, time.Time) { return vm.ID, vm.NIC.Created }
	aboutNIC := func(n *NIC) (string, time.Time) { return n.ID, n.Created }
	uniform := func(id string) bool { return strings.Contains(id, "/virtualMachineScaleSets/") }
	set := first(c.Sets, func(s *ScaleSet) bool { return inside(c.path, s.ID) })
	if set == nil && strings.HasPrefix(c.kind, "microsoft.compute/virtualmachinescalesets/") {
		return missing("ParentResourceNotFound")
	}
	switch c.kind {
	case "microsoft.compute/virtualmachinescalesets":
		return collection(c, c.Sets, func(s *ScaleSet) (string, time.Time) { return s.ID, s.Created }, (*ScaleSet).json, "ResourceNotFound")
	case "microsoft.compute/virtualmachinescalesets/virtualmachines":
		return collection(c, c.Members(set), aboutVM, (*VM).json, "NotFound")
	case "microsoft.compute/virtualmachinescalesets/networkinterfaces":
		return collection(c, where(c.NICs, func(n *NIC) bool { return inside(n.ID, set.ID) }), aboutNIC, c.nicJSON, "NotFound")
	case "microsoft.compute/virtualmachines":
		return collection(c, where(c.VMs, func(vm *VM) bool { return !uniform(vm.ID) }), aboutVM, (*VM).json, "ResourceNotFound")
	case "microsoft.network/networkinterfaces":
		return collection(c, where(c.NICs, func(n *NIC) bool { return !uniform(n.ID) }), aboutNIC, c.nicJSON, "ResourceNotFound")
	case "microsoft.network/loadbalancers":
		return collection(c, c.Balancers, func(b *Balancer) (string, time.Time) { return b.ID, time.Time{} },
			c.balancerJSON, "ResourceNotFound")
	case "microsoft.network/loadbalancers/backendaddresspools":
		return collection(c, c.pools(), func(p *Pool) (string, time.Time) { return p.ID, time.Time{} }, c.poolJSON, "NotFound")
	case "microsoft.network/routetables":
		return collection(c, c.Tables, func(t *AzureRouteTable) (string, time.Time) { return t.ID, time.Time{} },
			c.tableJSON, "ResourceNotFound")
	case "microsoft.network/routetables/routes":
		if t, i := c.route(); i >= 0 {
			return jsonReply(http.StatusOK, t.routeJSON(t.Routes[i])), nil
		}
		return missing("NotFound")
	case "microsoft.network/virtualnetworks":
		return jsonReply(http.StatusOK, c.networkJSON()), nil
	case "microsoft.network/virtualnetworks/checkipaddressavailability":
		address := c.request.URL.Query().Get("ipAddress")
		ip, _ := netip.ParseAddr(address)
		if first(c.Subnets, func(s *Subnet) bool { return netip.MustParsePrefix(s.Range).Contains(ip) }) == nil {
			return reply{}, refused("PrivateIPAddressNotInAnySubnet", address+" is in no subnet.")
		}
		held := c.Holder(address) != nil
		for network, addresses := range c.OtherNetworks {
			if inside(c.path, network) {
				held = slices.Contains(addresses, address)
			}
		}
		return jsonReply(http.StatusOK, map[string]bool{"available": !held}), nil
	case "microsoft.network/locations/operations":
		if n, _ := strconv.Atoi(path.Base(c.path)); n < len(c.operations) && c.operations[n] {
			return jsonReply(http.StatusOK, json.RawMessage(`{"status":"Succeeded"}`)), nil
		}
		return jsonReply(http.StatusOK,
			json.RawMessage(`{"status":"Canceled","error":{"code":"Canceled",`+
				`"details":[{"code":"CanceledAndSupersededDueToAnotherOperation"}]}}`)), nil
	case "microsoft.insights/eventtypes/values":
		return c.activityLog()
	case "microsoft.compute/disks":
		return listReply(c, shown(c.Disks, c.diskJSON))
	case "microsoft.network/publicipaddresses":
		return listReply(c, shown(c.PublicIPs, c.publicIPJSON))
	case "microsoft.network/applicationgateways":
		return listReply(c, shown(c.Gateways, c.gatewayJSON))
	}
	if c.isDNS() {
		return c.serveDNS()
	}
	return c.readAccess()
}

func (c *armCall) activityLog() (reply, *Fault) {
	terms := regexp.MustCompile(`^eventTimestamp ge '([^']+)' and eventTimestamp le '([^']+)' and (\w+) eq ` +
		`'((?:[^']|'')*)'$`).FindStringSubmatch(c.request.URL.Query().Get("$filter"))
	if terms == nil {
		return reply{}, refused("BadRequest", "The filter is not valid.")
	}
	from, _ := time.Parse(time.RFC3339, terms[1])
	to, _ := time.Parse(time.RFC3339, terms[2])
	var entries []json.RawMessage
	for _, op := range slices.Backward(c.Activity) {
		provider, _, _ := strings.Cut(op.Name, "/")
		has := map[string]string{"correlationId": op.Correlation, "resourceUri": op.Resource, "resourceProvider": provider}[terms[3]]
		if strings.EqualFold(has, strings.ReplaceAll(terms[4], "''", "'")) && !op.Time.Before(from) && !op.Time.After(to) &&
			by(op.Time.Add(c.LogLag), c.now()) {
			entries = append(entries, op.Entry())
		}
	}
	return listReply(c, entries)
}

// readAccess serves what the command line asks about permissions and function apps. Every identity may do all that no fault denies.
func (c *armCall) readAccess() (reply, *Fault) {
	denied := []string{}
	for _, s := range c.world.faults {
		if s.fault == Denied() {
			denied = append(denied, "*"+s.action)
			s.fired = true
		}
	}
	notActions, _ := json.Marshal(denied) // strings always encode
	permission := fmt.Sprintf(`{"actions":["*"],"notActions":%s}`, notActions)
	switch c.kind {
	case "microsoft.authorization/permissions":
		return listReply(c, []json.RawMessage{[]byte(permission)})
	case "microsoft.authorization/denyassignments":
		return listReply(c, []json.RawMessage{})
	case "microsoft.authorization/roleassignments":
		role := "/subscriptions/" + Subscription + "/providers/Microsoft.Authorization/roleDefinitions/simulated"
		return listReply(c, []json.RawMessage{[]byte(`{"properties":{"roleDefinitionId":"` + role + `"}}`)})
	case "microsoft.authorization/roledefinitions":
		return jsonReply(http.StatusOK, json.RawMessage(`{"id":`+quote(c.path)+`,"properties":{"permissions":[`+permission+`]}}`)), nil
	}
	for id, settings := range c.Apps {
		if strings.EqualFold(c.path, id) {
			return jsonReply(http.StatusOK, json.RawMessage(`{"id":`+quote(id)+
				`,"properties":{"state":"Running","lastModifiedTimeUtc":"`+c.now().UTC().Format("2006-01-02T15:04:05.000")+`"}`+
				`,"identity":{"userAssignedIdentities":{"janitor":{"principalId":"app-identity"}}}}`)), nil
		}
		if strings.EqualFold(c.path, id+"/config/appsettings/list") {
			return jsonReply(http.StatusOK, map[string]map[string]string{"properties": settings}), nil
		}
	}
	return missing("ResourceNotFound")
}
