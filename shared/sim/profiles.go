package sim

import "slices"

// Profile is a Route 53 Profile. It links its zones to its VPCs, and the zones do not show that.
type Profile struct {
	ID    string
	Zones []*Zone
	// VPCs may be of other accounts if it is Shared. Each account sees only its own.
	VPCs   []*VPC
	Shared bool

	home *Region
}

// AddProfile makes one in the region.
func (r *Region) AddProfile(zone *Zone, vpcs ...*VPC) *Profile {
	p := &Profile{ID: r.world.newID("rp"), Zones: []*Zone{zone}, VPCs: vpcs, home: r}
	p.Shared = slices.ContainsFunc(vpcs, func(v *VPC) bool { return v.Owner != r.Account })
	r.world.profiles = append(r.world.profiles, p)
	return p
}

func (q *query) profiles() []*Profile {
	return where(q.world.profiles, func(p *Profile) bool { return p.home == q.Region || p.Shared && p.home.Name == q.Name })
}

func listProfiles(q *query) *Fault {
	q.json(map[string][]map[string]string{"ProfileSummaries": shown(q.profiles(), func(p *Profile) map[string]string {
		status := "NOT_SHARED"
		if p.Shared {
			status = map[bool]string{true: "SHARED_BY_ME", false: "SHARED_WITH_ME"}[p.home == q.Region]
		}
		return map[string]string{"Id": p.ID, "ShareStatus": status}
	})})
	return nil
}

// onProfile serves a call about the one that the query names.
func onProfile(serve func(*query, *Profile)) operation {
	return func(q *query) *Fault {
		p := first(q.profiles(), func(p *Profile) bool { return p.ID == q.target })
		if p == nil {
			return refused("ResourceNotFoundException", "There is no such Profile")
		}
		serve(q, p)
		return nil
	}
}

func listProfileZones(q *query, p *Profile) {
	q.json(map[string][]map[string]string{"ProfileResourceAssociations": shown(p.Zones, func(z *Zone) map[string]string {
		return map[string]string{"ResourceArn": "arn:aws:route53:::hostedzone/" + z.ID, "Status": "COMPLETE"}
	})})
}

func listProfileVPCs(q *query, p *Profile) {
	own := where(p.VPCs, func(v *VPC) bool { return v.Owner == q.Account })
	q.json(map[string][]map[string]string{"ProfileAssociations": shown(own, func(v *VPC) map[string]string {
		return map[string]string{"ResourceId": v.ID, "Status": "COMPLETE"}
	})})
}
