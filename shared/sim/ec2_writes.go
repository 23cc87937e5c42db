package sim

import (
	"cmp"
	"slices"
	"time"
)

func ec2Write(name string) operation {
	return map[string]operation{
		"TerminateInstances": terminateInstances, "StopInstances": stopInstance, "StartInstances": startInstance,
		"DeleteNetworkInterface": deleteInterface, "DeleteRoute": changeRoute(false), "CreateRoute": changeRoute(true),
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

func stopInstance(q *query) *Fault {
	switch i := q.byID[q.form.Get("InstanceId.1")]; {
	case i == nil || !i.Died.IsZero():
		return refused("IncorrectInstanceState", "The instance is not in a state from which it can be stopped.")
	case i.Spot == "one-time" || i.InstanceStore:
		return refused("UnsupportedOperation", "The instance cannot be stopped.")
	case i.StopProtected:
		return refused("OperationNotPermitted", "The instance '"+i.ID+"' may not be stopped.")
	case !q.lost && i.Running():
		q.world.change("stop", i.ID, i.ID)
		i.State = "stopped"
	}
	return nil
}

func startInstance(q *query) *Fault {
	switch i := q.byID[q.form.Get("InstanceId.1")]; {
	case i == nil || !i.Died.IsZero() || i.State == "stopping":
		return refused("IncorrectInstanceState", "The instance is not in a state from which it can be started.")
	case !q.lost && !i.Running():
		q.world.change("start", i.ID, i.ID)
		q.Start(i)
		if i.pendingUntil = q.now().Add(20 * time.Second); i.KeyDenied {
			i.State = "stopped"
		}
	}
	return nil
}

func deleteInterface(q *query) *Fault {
	switch n := q.Interface(q.form.Get("NetworkInterfaceId")); {
	case n == nil || !n.existsAt(q.now()):
		return refused("InvalidNetworkInterfaceID.NotFound", "The interface does not exist")
	case n.attachedAt(q.now()):
		return refused("InvalidParameterValue", "Network interface '"+n.ID+"' is currently in use.")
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
		t := q.Tables[i]
		destination := cmp.Or(q.form.Get("DestinationCidrBlock"), q.form.Get("DestinationIpv6CidrBlock"))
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
