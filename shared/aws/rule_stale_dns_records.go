package aws

import (
	"context"
	"maps"
	"net/netip"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

func staleDNSRecords() rule[dns.Facts] {
	return rule[dns.Facts]{
		Name: dns.Rule, On: []event.Kind{event.Appeared, event.Leaving, event.Gone}, Judge: dns.Facts.Verdict, Remedy: removingValues,
		List: func(ctx context.Context, v *view, add func(dns.Candidate)) error {
			defer v.noteNamedAtWork()
			return dns.List(ctx, v.focus, network{v}, hostedZones{v}, v.pass, add)
		},
	}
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
	owner, err := h.fate(ctx, last.ID)
	if err != nil {
		return judge.PublicValue{}, err
	}
	elastic, err := h.elasticIPs(ctx)
	facts := judge.PublicValue{IP: ip, Owner: owner}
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
