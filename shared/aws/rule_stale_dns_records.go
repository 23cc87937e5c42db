package aws

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/dns"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

func staleDNSRecords() rule[dns.Facts] {
	return rule[dns.Facts]{
		Name: dns.Rule, On: []event.Kind{event.Appeared, event.Leaving, event.Gone}, Judge: dns.Facts.Verdict, Remedy: removingValues,
		List: func(ctx context.Context, v *view, add func(dns.Candidate)) error {
			if v.unreadable != nil {
				return v.unreadable
			}
			defer v.noteNamedAtWork()
			return dns.List(ctx, hostedZones{v, map[string][]linkedVPC{}}, v.pass, v.deadInFocus(), add)
		},
	}
}

func (h hostedZones) Refresh(ctx context.Context, addresses []ledger.Address) error {
	return h.refreshHolders(ctx, addresses)
}

// Describe judges each value in the linked VPC in which a machine last left it, and then looks for a holder in all the others.
func (h hostedZones) Describe(ctx context.Context, values []dns.Value) []addressCandidate {
	pointers, errs := make([]pointer, len(values)), make([]error, len(values))
	for i, value := range values {
		pointers[i], errs[i] = h.pointerOf(ctx, value)
	}
	holders := h.newHolderLookup(ctx, pointers)
	candidates := make([]addressCandidate, len(values))
	for i, value := range values {
		c := addressCandidate{Facts: judge.Address{Outside: errs[i] == nil}, Unread: errs[i]}
		if p := pointers[i]; p.Address.IP.IsValid() {
			c = holders.facts(ctx, p)
			c.Subjects = h.ledger.HolderIDs(p.Address)
			if c.Unread == nil && c.Facts.Holder.Label == "" && !c.Facts.Outside {
				c.Unread = h.addOtherNetworks(ctx, &c, value, p)
			}
		}
		candidates[i] = c
	}
	return candidates
}

// pointerOf gives the zero pointer for a value that lies in no linked VPC in scope.
func (h hostedZones) pointerOf(ctx context.Context, value dns.Value) (pointer, error) {
	entries, container := value.Entries(), value.Record.Container
	e, whose := h.ledger.WhoseAmong(container, entries)
	switch {
	case whose.Last != nil && whose.Last.Alive() && whose.Owner == nil, e.Address.IP.IsValid() && h.Scope.HasVPC(e.Address.Network):
		return pointer{container, e, whose}, nil
	case e.Address.IP.IsValid():
		return pointer{}, nil
	}
	for _, e := range entries {
		if network, err := h.vpc(ctx, e.Address.Network); err != nil {
			return pointer{}, err
		} else if network.contains(value.IP) && h.Scope.HasVPC(e.Address.Network) {
			return pointer{container, e, whose}, nil
		}
	}
	return pointer{}, nil
}

// addOtherNetworks looks for a holder in the zone's other VPCs. Their ranges may overlap, and a record does not say which VPC it means.
func (h hostedZones) addOtherNetworks(ctx context.Context, c *addressCandidate, value dns.Value, p pointer) error {
	containing := []linkedVPC{{p.Address.Network, h.region}}
	for _, link := range h.links[value.Zone.Key] {
		if link.ID == p.Address.Network {
			continue
		}
		there, a := h.inRegion(link.Region), ledger.Address{Network: link.ID, IP: value.IP}
		network, err := h.vpcs.Get(link.ID, func() (vpc, error) { return there.readVPC(ctx, link.ID) })
		if err != nil && !Denied(err) {
			return err
		}
		if network.owner != h.account {
			c.Facts.Hidden, c.Facts.Doubt = true, cmp.Or(c.Facts.Doubt, judge.Obstacle{
				Why:    "the zone is also linked to " + link.ID + " in " + link.Region + ", which cannot be read from this account",
				Advice: "If that VPC is deleted, take it off the zone.",
			})
			continue
		}
		if !network.contains(value.IP) {
			continue
		}
		holders, err := there.holdersNear(ctx, network, a)
		if holder, held := holders.find(a); err != nil || held {
			c.Facts.Holder = (judge.Holder{Label: holder.Label() + " in " + link.ID})
			if held && p.Owner != nil {
				p.Owner.HeldElsewhere(value.IP)
			}
			return err
		}
		containing = append(containing, link)
		c.Evidence = append(c.Evidence, "no interface in "+link.ID+", to which the zone is linked too, holds "+value.IP.String())
	}
	if p.Owner != nil {
		c.Proof.SettleFrom(h.ledger.FreeElsewhere(p.Owner, value.IP))
	}
	var err error
	c.Proof.Change, err = removalOf(value, p.Address, containing)
	return err
}

// RemoveCommand repeats the set exactly, so that it fails if the record has changed since.
func (h hostedZones) RemoveCommand(value dns.Value) string {
	key, _ := parseRecordKey(value.Record.Resource)
	return changeCommand(key.zone, value)
}

func (h hostedZones) FormerPublic(context.Context) (map[netip.Addr]*ledger.Machine, error) {
	former := h.ledger.FormerPublicAddresses()
	maps.DeleteFunc(former, func(_ netip.Addr, m *ledger.Machine) bool { return !h.hasInScope(m) })
	return former, nil
}

// DescribePublic looks among the Elastic IPs, and then on the interfaces, where a load balancer's or a task's address shows.
func (h hostedZones) DescribePublic(ctx context.Context, ip netip.Addr, last *ledger.Machine) (judge.PublicValue, error) {
	elastic, err := h.elasticIPs(ctx)
	facts := judge.PublicValue{IP: ip, Owner: h.owner(last.ID)}
	facts.Ours = slices.ContainsFunc(elastic, func(a types.Address) bool { return sdk.ToString(a.PublicIp) == ip.String() })
	if err == nil && !facts.Ours {
		facts.Ours, err = h.isOnAnInterface(ctx, ip)
	}
	return facts, err
}

func (h hostedZones) isOnAnInterface(ctx context.Context, public netip.Addr) (bool, error) {
	vpcs, err := h.everyVPCID(ctx)
	if err != nil {
		return false, err
	}
	holders, err := h.interfaceIDs(ctx, inVPCs(vpcs, "addresses.association.public-ip", public.String()))
	return len(holders) > 0, err
}

func (h hostedZones) DescribeUnlinked(ctx context.Context, a ledger.Address, last *ledger.Machine) (judge.UnlinkedValue, error) {
	if !h.Scope.HasVPC(a.Network) {
		return judge.UnlinkedValue{}, nil
	}
	holders, err := h.holdersOf(ctx, []ledger.Address{a})
	return judge.UnlinkedValue{Owner: h.owner(last.ID), Free: len(holders) == 0}, err
}
