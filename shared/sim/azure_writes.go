package sim

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

func (c *armCall) write() (reply, *Fault) {
	if c.isDNS() {
		return c.serveDNS()
	}
	var sent resource
	if c.request.Method == http.MethodPut && json.Unmarshal(c.body, &sent) != nil {
		return reply{}, refused("InvalidRequestContent", "The body is not valid.")
	}
	switch c.request.Method + " " + c.kind {
	case "PUT microsoft.network/loadbalancers/backendaddresspools":
		return c.putPool(sent)
	case "PUT microsoft.network/loadbalancers":
		return c.putBalancer(sent)
	case "DELETE microsoft.network/networkinterfaces":
		return c.deleteNIC()
	case "PUT microsoft.network/routetables/routes", "DELETE microsoft.network/routetables/routes":
		return c.changeRoute(sent)
	}
	return reply{}, refused("NotSupported", "the simulator does not model "+c.request.Method+" "+c.kind)
}

// stale reports a failed If-Match. A write without one goes through, as in Azure.
func (c *armCall) stale(version int) bool {
	sent := c.request.Header.Get("If-Match")
	return sent != "" && sent != etag(version)
}

func preconditionFailed() (reply, *Fault) {
	return reply{}, &Fault{Status: http.StatusPreconditionFailed, Code: "PreconditionFailed", Message: "The ETag does not match."}
}

// accept answers with an operation to poll, and applies the write unless a fault loses or supersedes it.
func (c *armCall) accept(apply func()) (reply, *Fault) {
	if !c.fault.Lost && !c.fault.Superseded {
		apply()
	}
	answer := jsonReply(http.StatusOK, resource{Properties: properties{State: "Updating"}})
	if c.request.Method == http.MethodDelete {
		answer.status, answer.body = http.StatusAccepted, nil
	}
	operation := fmt.Sprint("/subscriptions/", Subscription,
		"/providers/Microsoft.Network/locations/westeurope/operations/", len(c.operations))
	answer.header["Azure-AsyncOperation"] = c.link(operation, url.Values{"api-version": {"2025-03-01"}})
	c.operations = append(c.operations, !c.fault.Superseded)
	return answer, nil
}

func (c *armCall) putPool(sent resource) (reply, *Fault) {
	p := first(c.pools(), func(p *Pool) bool { return strings.EqualFold(p.ID, c.path) })
	switch {
	case p == nil || c.stale(p.Balancer.version):
		return preconditionFailed()
	case p.Balancer.Updating:
		return reply{}, &Fault{Status: http.StatusConflict, Code: "AnotherOperationInProgress"}
	case len(p.References) > 0:
		return reply{}, refused("ModificationOfNICIpConfigBackendPoolNotSupported", "")
	case p.SyncMode == "Automatic":
		return reply{}, refused("ModificationOfBackendAddressesInPoolIsNotSupportedWhenSyncModeIsAutomatic", "")
	}
	return c.accept(func() {
		p.Future, p.SyncMode = sent.Properties.Future, sent.Properties.SyncMode
		p.Balancer.Touch()
		if sent.Properties.Members == nil {
			return // an omitted list leaves the members as they are
		}
		var entries []PoolEntry
		for _, m := range *sent.Properties.Members {
			entries = append(entries, PoolEntry{m.Name, m.Properties.Address, m.Properties.AdminState})
			if !slices.Contains(p.Addresses(), m.Properties.Address) {
				c.world.change("join-pool", p.ID, m.Properties.Address)
			}
		}
		for _, old := range p.Entries {
			if !slices.ContainsFunc(entries, func(e PoolEntry) bool { return e.Address == old.Address }) {
				c.world.change("leave-pool", p.ID, old.Address)
			}
		}
		p.Entries = entries
	})
}

// putBalancer drops the pools that it is not sent. That it also drops references to deleted NICs is an assumption.
func (c *armCall) putBalancer(sent resource) (reply, *Fault) {
	b := first(c.Balancers, func(b *Balancer) bool { return strings.EqualFold(b.ID, c.path) })
	if b == nil || c.stale(b.version) {
		return preconditionFailed()
	}
	return c.accept(func() {
		c.world.change("refresh", b.ID, "")
		clear(b.Tags)
		maps.Copy(b.Tags, sent.Tags)
		b.Touch()
		b.Pools = where(b.Pools, func(p *Pool) bool {
			p.References = where(p.References, func(ref string) bool {
				return slices.ContainsFunc(c.NICs, func(n *NIC) bool { return inside(ref, n.ID) })
			})
			return slices.ContainsFunc(sent.Properties.Pools, func(r resource) bool { return r.ID == p.ID })
		})
	})
}

func (c *armCall) deleteNIC() (reply, *Fault) {
	switch n := first(c.NICs, func(n *NIC) bool { return strings.EqualFold(n.ID, c.path) }); {
	case n == nil:
		return reply{status: http.StatusNoContent}, nil
	case c.stale(n.version):
		return preconditionFailed()
	case n.VM != nil:
		return reply{}, refused("NicInUse", "The NIC is in use.")
	case n.ReservedUntil.After(c.now()):
		return reply{}, refused("NicReservedForAnotherVm", "The NIC is reserved for another virtual machine for 180 seconds.")
	default:
		return c.accept(func() {
			c.world.change("delete-interface", n.ID, path.Base(n.ID))
			c.DeleteNIC(n)
		})
	}
}

func (c *armCall) route() (*AzureRouteTable, int) {
	t := first(c.Tables, func(t *AzureRouteTable) bool { return inside(c.path, t.ID) })
	if t == nil {
		return nil, -1
	}
	return t, slices.IndexFunc(t.Routes, func(r Route) bool { return strings.EqualFold(r.Name, path.Base(c.path)) })
}

func (c *armCall) changeRoute(sent resource) (reply, *Fault) {
	switch t, i := c.route(); {
	case t == nil:
		return missing("ParentResourceNotFound")
	case c.stale(t.version) || i >= 0 && c.request.Header.Get("If-None-Match") == "*":
		return preconditionFailed()
	case c.request.Method == http.MethodPut:
		return c.accept(func() {
			r := Route{path.Base(c.request.URL.Path), sent.Properties.Prefix, sent.Properties.Hop}
			c.world.change("create-route", t.ID, r.Name)
			t.Set(r)
		})
	case i < 0:
		return reply{status: http.StatusNoContent}, nil
	default:
		return c.accept(func() {
			c.world.change("delete-route", t.ID, t.Routes[i].Name)
			t.Routes = slices.Delete(t.Routes, i, i+1)
			t.version++
		})
	}
}
