package sim

import (
	"maps"
	"slices"
	"strconv"
	"time"
)

// Volume is an EBS volume that outlives its instance.
type Volume struct {
	ID, Type string
	GiB      int
	Tags     Tags
	Instance *Instance
	Created  time.Time
}

// ElasticIP stays with the account when its interface goes.
type ElasticIP struct {
	ID, Address string
	Interface   *Interface
}

// AddVolume makes a gp3 volume, attached to the instance if there is one.
func (r *Region) AddVolume(gib int, i *Instance) *Volume {
	v := &Volume{ID: r.world.newID("vol"), Type: "gp3", GiB: gib, Tags: Tags{}, Instance: i, Created: r.now()}
	r.Volumes = append(r.Volumes, v)
	return v
}

// AddElasticIP allocates one, for the instance if there is one.
func (r *Region) AddElasticIP(address string, i *Instance) *ElasticIP {
	e := &ElasticIP{ID: r.world.newID("eipalloc"), Address: address}
	if i != nil {
		e.Interface = i.Interfaces[0]
		e.Interface.PublicIP, e.Interface.Elastic = address, true
	}
	r.ElasticIPs = append(r.ElasticIPs, e)
	return e
}

func (v *Volume) attachedAt(at time.Time) bool { return v.Instance != nil && !by(v.Instance.Died, at) }

func describeVolumes(q *query) *Fault {
	found, fault := selected(q, where(q.Volumes, func(*Volume) bool { return true }), func(v *Volume, filter string) ([]string, bool) {
		if filter == "tag-key" {
			return slices.Collect(maps.Keys(v.Tags)), true
		}
		return []string{map[bool]string{false: "available", true: "in-use"}[v.attachedAt(q.at)]}, filter == "status"
	})
	each(&q.document, "volumeSet", "item", found, func(v *Volume) {
		q.set("volumeId", v.ID)
		q.set("volumeType", v.Type)
		q.set("size", strconv.Itoa(v.GiB))
		q.set("iops", "3000")
		q.set("createTime", stamp(v.Created))
		q.tagSet(v.Tags)
		if v.attachedAt(q.at) {
			each(&q.document, "attachmentSet", "item", []string{v.Instance.ID}, func(id string) { q.set("instanceId", id) })
		}
	})
	return fault
}

func describeElasticIPs(q *query) *Fault {
	each(&q.document, "addressesSet", "item", q.ElasticIPs, func(e *ElasticIP) {
		q.set("allocationId", e.ID)
		q.set("publicIp", e.Address)
		if e.Interface != nil && e.Interface.existsAt(q.at) {
			q.set("networkInterfaceId", e.Interface.ID)
		}
	})
	return nil
}
