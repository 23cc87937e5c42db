package sim

import (
	"maps"
	"slices"
	"time"
)

// classicVersion tells a call to Classic load balancers from its namesake for the others.
const classicVersion = "2012-06-01"

// LoadBalancer is a network load balancer.
type LoadBalancer struct {
	ARN, Name string
	Tags      Tags
	Created   time.Time
}

// SecurityGroup is one of the first VPC.
type SecurityGroup struct {
	ID   string
	Tags Tags
	// Admits are the groups that its rules refer to.
	Admits []*SecurityGroup
}

// AddBalancer makes a load balancer in the first VPC.
func (r *Region) AddBalancer(name string, tags Tags) *LoadBalancer {
	b := &LoadBalancer{ARN: r.elbARN("loadbalancer/net/" + name + "/c0ffee"), Name: name, Tags: tags, Created: r.now()}
	r.Balancers = append(r.Balancers, b)
	return b
}

// AddSecurityGroup makes a group that admits the others.
func (r *Region) AddSecurityGroup(tags Tags, admits ...*SecurityGroup) *SecurityGroup {
	g := &SecurityGroup{ID: r.world.newID("sg"), Tags: tags, Admits: admits}
	r.SecurityGroups = append(r.SecurityGroups, g)
	return g
}

func describeBalancers(q *query) *Fault {
	if q.form.Get("Version") == classicVersion {
		return describeClassic(q)
	}
	part, next := page(q.world, q.Balancers, q.form.Get("Marker"), 400)
	q.set("NextMarker", next)
	each(&q.document, "LoadBalancers", "member", part, func(b *LoadBalancer) {
		q.set("LoadBalancerArn", b.ARN)
		q.set("LoadBalancerName", b.Name)
		q.set("Type", "network")
		q.set("VpcId", q.VPC.ID)
		q.set("CreatedTime", stamp(b.Created))
	})
	return nil
}

func describeClassicTags(q *query) *Fault {
	each(&q.document, "TagDescriptions", "member", q.list("LoadBalancerNames.member", ""), func(name string) {
		q.set("LoadBalancerName", name)
		q.tagMembers(q.ClassicTags[name])
	})
	return nil
}

func (q *query) tagMembers(tags Tags) {
	each(&q.document, "Tags", "member", slices.Sorted(maps.Keys(tags)), func(key string) {
		q.set("Key", key)
		q.set("Value", tags[key])
	})
}

func describeSecurityGroups(q *query) *Fault {
	found, fault := paged(q, q.SecurityGroups)
	each(&q.document, "securityGroupInfo", "item", found, func(g *SecurityGroup) {
		q.set("groupId", g.ID)
		q.set("ownerId", q.Account)
		q.set("vpcId", q.VPC.ID)
		q.tagSet(g.Tags)
		each(&q.document, "ipPermissions", "item", g.Admits, func(other *SecurityGroup) {
			q.set("ipProtocol", "-1")
			each(&q.document, "groups", "item", []string{other.ID}, func(id string) { q.set("groupId", id) })
		})
	})
	return fault
}

func listClusters(q *query) *Fault {
	names, next := page(q.world, q.EKSClusters, q.form.Get("nextToken"), 100)
	q.json(struct {
		Clusters  []string `json:"clusters"`
		NextToken string   `json:"nextToken,omitempty"`
	}{names, next})
	return nil
}
