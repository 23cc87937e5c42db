package sim

import (
	"slices"
	"strings"
	"time"
)

// AddGroup makes a target group in the first VPC, of addresses or, if the first target is one, of instances.
func (r *Region) AddGroup(name string, port int, targets ...string) *Group {
	g := &Group{Name: name, Port: port, Type: "ip", VPC: r.VPC, Tags: Tags{}, region: r}
	g.ARN = r.elbARN("targetgroup/" + name + "/" + r.world.newID("")[2:])
	for _, t := range targets {
		g.Register(t, port)
		if strings.HasPrefix(t, "i-") {
			g.Type = "instance"
		}
	}
	r.Groups, r.byARN[g.ARN] = append(r.Groups, g), g
	return g
}

// DeleteGroup removes a target group.
func (r *Region) DeleteGroup(g *Group) {
	r.Groups = slices.DeleteFunc(r.Groups, func(other *Group) bool { return other == g })
	delete(r.byARN, g.ARN)
}

func (r *Region) elbARN(resource string) string {
	return "arn:aws:elasticloadbalancing:" + r.Name + ":" + r.Account + ":" + resource
}

// Register adds a target, or returns it if it is there. CloudTrail logs the call either way.
func (g *Group) Register(id string, port int) *Target {
	r := g.region
	logged := trailEvent{name: "RegisterTargets", group: g, target: Target{ID: id, Port: port}, at: r.now()}
	if n := r.Holder(g.VPC, id); n != nil {
		logged.instance = n.Instance
	}
	r.trail = append(r.trail, logged)
	for _, t := range g.Targets {
		if t.ID == id && t.Port == port {
			t.Deregistered = time.Time{}
			return t
		}
	}
	t := &Target{ID: id, Port: port}
	if !strings.HasPrefix(id, "i-") {
		t.Zone = RegionName + "a"
	}
	g.Targets = append(g.Targets, t)
	return t
}

// Members returns the registered IDs, sorted, each once.
func (g *Group) Members() []string {
	var ids []string
	for _, t := range g.Targets {
		if t.Deregistered.IsZero() {
			ids = append(ids, t.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Health is the state that ELB gives a target.
func (r *Region) Health(g *Group, t *Target) string {
	if !t.Deregistered.IsZero() {
		return "draining"
	}
	if t.Health != "" {
		return t.Health
	}
	if i := r.byID[t.ID]; i != nil && i.stateAt(r.now()) == "stopped" {
		return "unused"
	}
	for _, at := range []time.Time{r.now(), r.now().Add(-healthLag)} {
		i := r.byID[t.ID]
		if n := r.holderAt(g.VPC, t.ID, at); n != nil {
			i = n.Instance
		}
		if i != nil && by(i.Launched, at) && i.stateAt(at) == "running" {
			return "healthy"
		}
	}
	return "unhealthy"
}
