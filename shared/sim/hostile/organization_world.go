package hostile

import (
	"fmt"
	"slices"
	"strings"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/sim"
)

// site is an account's use of one network. All the networks have the same ranges.
type site struct {
	account, network string
	// linked says that the central zone answers there. group is set where the account has a target group.
	linked bool
	group  *sim.Group
	// launch returns how to end the machine, which gives the death's event.
	launch func(name, address string) (kill func() []byte)
	// hide takes away the role through which the network's holders are seen, or gives it back.
	hide func(hidden bool)
}

// setUpAWS has a network account that shares its VPC with two members, which also have VPCs of their own.
func (o *organization) setUpAWS(byProfile bool) {
	o.OnAWS().Config.AWS.Organization = &config.Organization{Role: "cloud-janitor"}
	member := func(account string) *sim.Region { return o.AddMember(account, "", sim.RegionName) }
	network, first, second := member("222222222222"), member("333333333333"), member("444444444444")
	shared := network.VPC.ShareWith(first, second)
	in := func(r *sim.Region, vpc *sim.VPC, linked bool) *site {
		return &site{
			account: r.Account, network: vpc.ID, linked: linked,
			launch: func(name, address string) func() []byte {
				i := r.LaunchIn(vpc, name, address)
				return func() []byte {
					r.Terminate(i)
					return r.StateChange(i, "terminated")
				}
			},
			hide: func(hidden bool) { o.Organization.Members[vpc.Owner].Roleless = hidden },
		}
	}
	o.sites = []*site{in(first, shared, true), in(second, shared, true), in(second, second.VPC, true), in(first, first.VPC, false)}
	o.sites[0].group = first.AddGroup("web", 443)
	o.sites[0].group.VPC = shared
	if o.zone = o.AWS.AddZone("internal.example", shared); byProfile {
		o.AWS.AddProfile(o.zone, second.VPC)
	} else {
		o.zone.VPCs = append(o.zone.VPCs, second.VPC)
	}
	o.zoneAccount, o.prefix = sim.Account, "10.0.1."
}

func (o *organization) setUpAzure() {
	o.OnAzure()
	in := func(a *sim.Azure, linked bool) *site {
		return &site{
			account: a.Subscription, network: a.Network, linked: linked,
			launch: func(name, address string) func() []byte {
				set := a.AddScaleSet(name, address)
				return func() []byte { return a.DeleteScaleSet(set).Event() }
			},
			hide: func(hidden bool) { a.Hidden[a.Network] = hidden },
		}
	}
	for n := range 2 {
		id := fmt.Sprint(sim.Subscription[:len(sim.Subscription)-1], n+1)
		o.Config.Azure.Subscriptions = append(o.Config.Azure.Subscriptions, id)
		o.sites = append(o.sites, in(o.AddSubscription(id), true))
	}
	o.zone = o.Azure.AddZone("internal.example", o.sites[0].network, o.sites[1].network)
	o.sites = append(o.sites, in(o.Azure, false))
	o.zoneAccount, o.prefix = sim.Subscription, "10.240.1."
}

func (o *organization) setUpZone(azure bool) {
	o.zone.Add(poolRecord, onPremises)
	o.Config.DNS.Zones = []string{o.zone.ID}
	if azure {
		o.Config.DNS.Zones[0] = strings.ToLower(o.zone.ID)
	}
}

// meansIn returns the sites in whose networks an entry may mean its address.
func (o *organization) meansIn(e *centralEntry) []*site {
	return slices.DeleteFunc(slices.Clone(o.sites), func(s *site) bool {
		return e.group == nil && !s.linked || e.group != nil && s.network != e.group.VPC.ID
	})
}

func (o *organization) exists(e *centralEntry) bool {
	if e.group != nil {
		return slices.Contains(e.group.Members(), e.address)
	}
	return slices.Contains(o.zone.Values(poolRecord), e.address)
}

// holder returns the live machine that has the address in one of the sites' networks, or nil.
func (o *organization) holder(address string, in ...*site) *member {
	for _, m := range o.machines {
		if m.died.IsZero() && m.address == address && slices.ContainsFunc(in, func(s *site) bool { return s.network == m.network }) {
			return m
		}
	}
	return nil
}
