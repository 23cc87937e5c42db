package sim

import (
	"cmp"
	"slices"
)

func ec2Write(name string) operation {
	return map[string]operation{
		"TerminateInstances": terminateInstances, "DeleteNetworkInterface": deleteInterface, "DeleteRoute": changeRoute(false), "CreateRoute": changeRoute(true),
	}[name]
}

func terminateInstances(q *query) *Fault {
	for _, id := range q.list("InstanceId", "") {
		switch i := q.byID[id]; {
		case i == nil:
			return refused("InvalidInstanceID.NotFound", "The instance ID does not exist")
		case i.Protected:
			return refused("OperationNotPermitted", "The instance '"+id+"' may not be terminated.")
		case !q.lost && i.Died.IsZero():
			q.world.change("terminate", id, id)
			q.Terminate(i)
		}
	}
	return nil
}

func deleteInterface(q *query) *Fault {
	switch n := q.Interface(q.form.Get("NetworkInterfaceId")); {
	case n == nil || !n.existsAt(q.now()):
		return refused("InvalidNetworkInterfaceID.NotFound", "The interface does not exist")
	case n.attachedAt(q.now()):
		return refused("InvalidNetworkInterface.InUse", "The interface is in use")
	case !q.lost:
		q.world.change("delete-interface", n.ID, n.ID)
		n.Deleted = q.now()
	}
	return nil
}

func changeRoute(create bool) operation {
	return func(q *query) *Fault {
		i := slices.IndexFunc(q.Tables, func(t *RouteTable) bool { return t.ID == q.form.Get("RouteTableId") })
		if i < 0 {
			return refused("InvalidRouteTableID.NotFound", "The route table does not exist")
		}
		t, destination := q.Tables[i], cmp.Or(q.form.Get("DestinationCidrBlock"), q.form.Get("DestinationIpv6CidrBlock"))
		switch hop := q.Interface(q.form.Get("NetworkInterfaceId")); {
		case !create && t.Routes[destination] == "":
			return refused("InvalidRoute.NotFound", "There is no such route")
		case create && t.Routes[destination] != "":
			return refused("RouteAlreadyExists", "The route exists")
		case create && (hop == nil || !hop.existsAt(q.now())):
			return refused("InvalidNetworkInterfaceID.NotFound", "The interface does not exist")
		case q.lost:
		case create:
			q.world.change("create-route", t.ID, destination)
			t.Routes[destination] = hop.ID
		default:
			q.world.change("delete-route", t.ID, destination)
			delete(t.Routes, destination)
		}
		return nil
	}
}
