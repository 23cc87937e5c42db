package sim

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
)

func elbOperation(name string) operation {
	switch name {
	case "DescribeTargetGroups":
		return describeGroups
	case "DescribeTargetHealth":
		return describeHealth
	case "DescribeLoadBalancers":
		return describeBalancers
	case "DescribeTags":
		return describeTags
	case "DeregisterTargets", "RegisterTargets":
		return changeTargets
	}
	return nil
}

func noGroup() *Fault { return refused("TargetGroupNotFound", "One or more target groups not found") }

func describeGroups(q *query) *Fault {
	var found []*Group
	for _, arn := range q.list("TargetGroupArns.member", "") {
		found = append(found, q.byARN[arn])
		if q.byARN[arn] == nil {
			return noGroup()
		}
	}
	if found == nil {
		found = q.Groups
	}
	found, next := page(q.world, found, q.form.Get("Marker"), 400)
	q.set("NextMarker", next)
	each(&q.document, "TargetGroups", "member", found, func(g *Group) {
		q.set("TargetGroupArn", g.ARN)
		q.set("TargetGroupName", g.Name)
		q.set("VpcId", g.VPC.ID)
		q.set("TargetType", g.Type)
		q.set("Port", strconv.Itoa(g.Port))
		q.in("LoadBalancerArns", func() { q.set("member", q.elbARN("loadbalancer/net/front/c0ffee")) })
	})
	return nil
}

func describeClassic(q *query) *Fault {
	names, next := page(q.world, slices.Sorted(maps.Keys(q.Classic)), q.form.Get("Marker"), 400)
	q.set("NextMarker", next)
	each(&q.document, "LoadBalancerDescriptions", "member", names, func(name string) {
		q.set("LoadBalancerName", name)
		q.set("VPCId", q.VPC.ID)
		each(&q.document, "Instances", "member", q.Classic[name], func(i *Instance) { q.set("InstanceId", i.ID) })
	})
	return nil
}

func describeHealth(q *query) *Fault {
	g := q.byARN[q.form.Get("TargetGroupArn")]
	if g == nil {
		return noGroup()
	}
	listed := where(g.Targets, func(t *Target) bool { return !by(t.Deregistered, q.now().Add(-drainTime)) })
	each(&q.document, "TargetHealthDescriptions", "member", listed, func(t *Target) {
		q.in("Target", func() {
			q.set("Id", t.ID)
			q.set("Port", strconv.Itoa(t.Port))
			q.set("AvailabilityZone", t.Zone)
		})
		q.in("TargetHealth", func() { q.set("State", q.Health(g, t)) })
	})
	return nil
}

func describeTags(q *query) *Fault {
	if q.form.Get("Version") == classicVersion {
		return describeClassicTags(q)
	}
	arns := q.list("ResourceArns.member", "")
	if len(arns) > 20 {
		return refused("ValidationError", "At most 20 resources")
	}
	groups := where(arns, func(arn string) bool { return strings.Contains(arn, ":targetgroup/") })
	if len(groups) > 0 && len(groups) < len(arns) {
		return refused("ValidationError", "The resources must be of one type")
	}
	if slices.ContainsFunc(arns, func(arn string) bool { return strings.Contains(arn, ":targetgroup/") && q.byARN[arn] == nil }) {
		return noGroup()
	}
	each(&q.document, "TagDescriptions", "member", arns, func(arn string) {
		tags := q.BalancerTags
		if g := q.byARN[arn]; g != nil {
			tags = g.Tags
		} else if b := first(q.Balancers, func(b *LoadBalancer) bool { return b.ARN == arn }); b != nil {
			tags = b.Tags
		}
		q.set("ResourceArn", arn)
		q.tagMembers(tags)
	})
	return nil
}

// changeTargets succeeds, and does nothing, for a deregistration whose port or zone is not as it was listed.
func changeTargets(q *query) *Fault {
	g := q.byARN[q.form.Get("TargetGroupArn")]
	if g == nil {
		return noGroup()
	}
	for n, id := range q.list("Targets.member", ".Id") {
		member := "Targets.member." + strconv.Itoa(n+1)
		port, _ := strconv.Atoi(cmp.Or(q.form.Get(member+".Port"), strconv.Itoa(g.Port)))
		zone, item := q.form.Get(member+".AvailabilityZone"), net.JoinHostPort(id, strconv.Itoa(port))
		i := slices.IndexFunc(g.Targets, func(t *Target) bool {
			return t.ID == id && t.Port == port && t.Zone == zone && t.Deregistered.IsZero()
		})
		switch {
		case q.lost:
		case q.form.Get("Action") == "RegisterTargets":
			q.world.change("register", g.ARN, item)
			g.Register(id, port).Zone = zone
		case i >= 0:
			q.world.change("deregister", g.ARN, item)
			g.Targets[i].Deregistered = q.now()
		}
	}
	return nil
}
