package azure

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

func staleDNSRecords() rule[dns.Facts] {
	return rule[dns.Facts]{
		Name: dns.Rule, On: []event.Kind{event.Gone, event.Changed}, Judge: dns.Facts.Verdict, Remedy: removingValues,
		List: func(ctx context.Context, v *view, add func(dns.Candidate)) error {
			return dns.List(ctx, v.focus, newNetwork(v), zones{v}, v.pass, add)
		},
	}
}

// zones is one pass's reads of both kinds of zone.
type zones struct{ *view }

func newZone(id armid.ID) dns.Zone {
	return dns.Zone{
		Resource: id.String(), Key: id.Key(), Account: strings.ToLower(id.Subscription), Part: strings.ToLower(id.Group),
		Public: id.Type() != armid.PrivateZone,
	}
}

func (z zones) Accounts() []string      { return z.cloud.inScope() }
func (z zones) Region() string          { return "" }
func (z zones) Saw([]dns.Record, error) {}
func (z zones) Lists(key string) bool   { return strings.HasPrefix(key, "/") }

// Zones reads both lists whatever becomes of the other. Azure has been seen to refuse either one alone.
func (z zones) Zones(ctx context.Context, subscription string) ([]dns.Zone, error) {
	home := z.reach(subscription)
	private, privateErr := listAll[reference](ctx, home, "Microsoft.Network/privateDnsZones", privateDNSAPI)
	if privateErr != nil {
		private = lists.Map(z.pass.Config.DNS.Zones, func(id string) reference { return reference{id} })
	}
	public, publicErr := listAll[reference](ctx, home, "Microsoft.Network/dnszones", publicDNSAPI)
	return lists.Pick(slices.Concat(private, public), func(zone reference) (dns.Zone, bool) {
		id, inScope := home.inScope(zone.ID)
		return newZone(id), inScope
	}), cmp.Or(privateErr, publicErr)
}

func (z zones) ZoneOf(resource string) (dns.Zone, bool) {
	id, isRecord := recordID(resource)
	return newZone(id.Top()), isRecord && id.Top().Type() == armid.PrivateZone && z.homeOf(resource).hasInScope(resource)
}

// Link counts a link that is still being made.
func (z zones) Link(ctx context.Context, zone dns.Zone, _ dns.Search) (dns.Zone, error) {
	links, err := List[struct {
		Properties struct{ VirtualNetwork reference }
	}](ctx, z.homeOf(zone.Key).raw, zone.Resource+"/virtualNetworkLinks", privateDNSAPI)
	if notFound(err) {
		return zone, nil
	}
	for _, link := range links {
		id := strings.ToLower(link.Properties.VirtualNetwork.ID)
		parsed, _ := armid.Parse(id)
		zone.Links = append(zone.Links, dns.Network{ID: id, Account: parsed.Subscription})
	}
	return zone, err
}

func (z zones) Records(ctx context.Context, zone dns.Zone) (records []dns.Record, err error) {
	path, version := zone.Resource+"/ALL", privateDNSAPI
	if zone.Public {
		path, version = zone.Resource+"/A", publicDNSAPI
	}
	sets, err := List[recordSet](ctx, z.homeOf(zone.Key).raw, path, version)
	if notFound(err) && zone.Account != z.subscription {
		return nil, nil // the index of zones outlasts them
	}
	for _, set := range sets {
		if id, ok := recordID(set.ID); ok {
			records = append(records, set.record(id))
		}
	}
	return records, err
}

func (z zones) Record(ctx context.Context, _ dns.Zone, resource string) (dns.Record, error) {
	return z.readRecord(ctx, resource)
}

func (z zones) HasClaim(ctx context.Context, zone dns.Zone, name string) (bool, error) {
	id, _ := armid.Parse(zone.Key)
	label, below := strings.CutSuffix(name, "."+id.Name())
	if name == id.Name() {
		label = "@"
	} else if !below {
		return false, nil
	}
	r, err := z.readRecord(ctx, zone.Resource+"/TXT/"+label)
	return r.ByExternalDNS, err
}

func (z zones) ZoneTags(ctx context.Context, zone dns.Zone) (map[string]string, error) {
	return z.zoneTags(ctx, zone.Resource)
}

func (z zones) RemoveCommand(value dns.Value) string {
	id, _ := recordID(value.Record.Resource)
	kind, flag := "a", "--ipv4-address"
	if value.IP.Is6() {
		kind, flag = "aaaa", "--ipv6-address"
	}
	return text.Command("az", "network", "private-dns", "record-set", kind, "remove-record", "--subscription", id.Subscription,
		"--resource-group", id.Group, "--zone-name", id.Top().Name(), "--record-set-name", id.Name(), flag, value.IP.String())
}

func (z zones) FormerPublic(ctx context.Context) (map[netip.Addr]*ledger.Machine, error) {
	_, err := z.publicIPs(ctx)
	return z.ledger.FormerPublicAddresses(), err
}

func (z zones) DescribePublic(ctx context.Context, ip netip.Addr, last *ledger.Machine) (judge.PublicValue, error) {
	all, err := z.publicIPs(ctx)
	facts := judge.PublicValue{
		IP: ip, Ours: slices.ContainsFunc(all, func(p publicIP) bool { return p.Properties.IPAddress == ip.String() }),
	}
	if err == nil && !facts.Ours {
		facts.Owner, err = z.fate(ctx, last)
	}
	return facts, err
}
