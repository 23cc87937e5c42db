package hostile

import (
	"path"
	"slices"
	"strings"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/sim"
)

const (
	dnsRule      = "stale-dns-records"
	nameAMachine = "put a machine's address in a record"
	reserveAName = "put a free address in a record"

	// The records, by what their makers mean. Each of the first four keeps a value that is never a machine's.
	poolRecord, canaryRecord, ownedRecord, unlistedRecord, hostRecord = "pool", "canary", "owned", "unlisted", "host"
	onPremises                                                        = "192.168.9.9"
)

// zones are a history's private zones: one that the janitor may write, and one that it may not.
type zones struct{ listed, unlisted *sim.Zone }

func (g *game) setUpZones(listed, unlisted *sim.Zone) {
	g.zones = zones{listed, unlisted}
	listed.Add(poolRecord, onPremises)
	listed.Add(ownedRecord, onPremises)
	listed.Add("a-"+ownedRecord, "heritage=external-dns,external-dns/owner=prod")
	unlisted.Add(unlistedRecord, onPremises)
	g.Config.Include, g.Config.DNS.Zones = []string{dnsRule}, []string{listed.ID}
	if g.azure {
		g.Config.DNS.Zones[0] = strings.ToLower(listed.ID)
	}
	if g.removeLastValue {
		g.Config.DNS.LastValue = config.Remove
	}
}

// addValue puts an address in one of the records. It reports whether that is news.
func (g *game) addValue(luck int, address string) (t *thing, isNew bool) {
	zone := g.zones.listed
	label := pick(luck, poolRecord, poolRecord, poolRecord, hostRecord, hostRecord, ownedRecord, unlistedRecord, canaryRecord, canaryRecord)
	switch label {
	case canaryRecord:
		zone.Put(label, onPremises)
	case hostRecord:
		label += "-" + strings.ReplaceAll(address, ".", "-")
	case unlistedRecord:
		zone = g.zones.unlisted
	}
	t = g.thing(key(label, address))
	t.rule = dnsRule
	t.within = []*thing{g.thing("the zone")}
	t.exists = func() bool { return slices.Contains(zone.Values(label), address) }
	if isNew = !t.exists(); isNew {
		t.made = g.tick()
		t.endWish()
	}
	switch zone.Put(label, address); {
	case label == canaryRecord:
		t.revives = func() bool { return zone.Record(label) == nil }
	case label == ownedRecord:
		g.want(t, want{why: "external-dns looks after its record", onlyForbids: true})
	case label == unlistedRecord:
		g.want(t, want{why: "its zone is not listed", onlyForbids: true})
	case label != poolRecord && !g.removeLastValue:
		g.want(t, want{why: "its name would stop resolving", onlyForbids: true})
	}
	return t, isNew
}

// editRecord is another writer's change. A janitor that wrote back what it had read before would lose it.
func (g *game) editRecord(a, _ int) string {
	value := pick(a, "192.168.9.1", "192.168.9.2", "192.168.9.3")
	g.zones.listed.Put(poolRecord, value)
	return value + " is added to the record " + poolRecord
}

// retireCanary deletes a record whole, as when a trial is over.
func (g *game) retireCanary(_, _ int) string {
	zone := g.zones.listed
	if zone.Record(canaryRecord) == nil {
		return ""
	}
	zone.Records = slices.DeleteFunc(zone.Records, func(r *sim.Record) bool { return r.Label == canaryRecord })
	return "the record " + canaryRecord + " is deleted"
}

// inTheCanary is the number that picks that record.
const inTheCanary = 7

const (
	retireTheCanary = "delete a record"
	editARecord     = "edit a record"
	protectTheZone  = "protect the zone"
)

func dnsMoves(azure bool) []move {
	zoneTags := sign{shared: true, read: action(map[bool]string{true: "privateDnsZones/read", false: "ListTagsForResource"}[azure])}
	common := []move{
		{name: editARecord, weight: 1, do: (*game).editRecord},
		{name: retireTheCanary, weight: 2, do: (*game).retireCanary},
		{name: protectTheZone, weight: 1, do: func(g *game, _, b int) string {
			return g.toggleProtection(g.thing("the zone"), g.zones.listed.Tags, b, zoneTags)
		}},
	}
	if azure {
		return append(common,
			move{
				name: nameAMachine, weight: 4, do: onVM(func(w *azureWorld, vm *sim.VM, b int) string {
					return w.name(b, vm.NIC.Address).name + " is set"
				}),
			},
			move{name: reserveAName, weight: 2, do: onAzure((*azureWorld).reserveName)})
	}
	return append(common,
		move{name: nameAMachine, weight: 4, do: onNode(func(w *awsWorld, i *sim.Instance, b int) string {
			if i.VPC != w.r.VPC {
				return ""
			}
			return w.name(b, i.Address()).name + " is set"
		})},
		move{name: reserveAName, weight: 2, do: onAWS((*awsWorld).reserveName)})
}

// name adds a value that nothing but its machine makes wanted. A machine of any linked VPC may be the one that is meant.
func (w *awsWorld) name(luck int, address string) *thing {
	t, isNew := w.addValue(luck, address)
	w.pointAt(t, w.r.VPC, address)
	if isNew {
		delete(w.seenWith, t)
		w.noteOrigin(t, w.r.VPC, &origin{inDoubt: t.wished})
	}
	linked := w.zones.listed.VPCs
	t.part = w.r.VPC.ID
	t.inUse = func() (want, bool) {
		if there, held := w.address(linked[len(linked)-1], address).inUse(); held {
			return there, true
		}
		return t.pointsAt.inUse()
	}
	t.provable = func() bool {
		// An event reads only the records that a sweep has seen with its machine.
		holders := w.holders(w.r.VPC, address)
		return len(linked) == 1 && w.ownerIsKnown(t) && (!w.calm || w.seenWith[t] == holders[len(holders)-1].Instance)
	}
	return t
}

func (w *awsWorld) reserveName(a, _ int) string {
	at := pick(a, "10.0.50.50", address(a/2))
	if slices.Contains(w.zones.listed.Values(poolRecord), at) {
		return ""
	}
	t := w.name(0, at)
	w.reserveAddress(t)
	return t.name + " is set by hand"
}

func (w *azureWorld) name(luck int, address string) *thing {
	t, isNew := w.addValue(luck, address)
	if isNew {
		delete(w.seenWith, t)
	}
	t.part = groupOf(w.zones.listed.ID)
	t.pointsAt = w.address(address)
	w.addressOf[t] = address
	t.inUse = t.pointsAt.inUse
	t.provable = func() bool {
		return w.ownerIsKnown(t, &sim.Pool{}) && (!w.calm || w.seenWith[t] == w.lastTenure(address))
	}
	return t
}

func (w *azureWorld) reserveName(a, _ int) string {
	at := pick(a, "10.240.50.50", azureAddress(a/2))
	if slices.Contains(w.zones.listed.Values(poolRecord), at) {
		return ""
	}
	t := w.name(0, at)
	w.reserveAddress(t, false)
	return t.name + " is set by hand"
}

// labelOf gives a record's label in place of its resource, which on AWS ends in its type.
func labelOf(resource string) string {
	if !strings.Contains(resource, ":hostedzone/") {
		return resource
	}
	label, _, _ := strings.Cut(path.Base(path.Dir(resource)), ".")
	return label
}
