package judge

import "net/netip"

// Value is the facts about one address in a record of a private zone.
type Value struct {
	Address
	// Zone is as dns.zones would list it, and Listed says whether it does.
	Zone   string
	Listed bool
	// KeptBy is what else looks after the record.
	KeptBy Obstacle
	// Last says that no other value would stay, and MayRemoveLast that dns.lastValue allows that.
	Last, MayRemoveLast bool
	ZoneSettings
}

// ZoneSettings are those that bear on deleting a record.
type ZoneSettings struct {
	// Fallback says that a name which is missing from the zone is looked up in public DNS.
	Fallback bool
	// Guardrail names one that checks deletions.
	Guardrail string
}

// Verdict removes a value with no owner only on request: people reserve names ahead of machines.
func (r Value) Verdict() Verdict {
	r.RemoveUnattributed = false
	v := r.Address.Verdict()
	obstacle := r.obstacle()
	switch {
	case !r.Owner.gone() && !r.Listed && !r.OnRequest:
		return fine()
	case r.Hidden && v.Kind == Report && r.Owner.Fate == 0 && !r.OnRequest:
		return r.inDoubt(Verdict{Reason: "nothing that the janitor can see holds " + r.IP.String()})
	case v.Unattributed:
		v.Advice, v.LacksSetting = "The name may be reserved for a machine to come. "+r.adviseRemove(), false
	case v.Kind == Remove && obstacle.Why != "":
		return v.but(obstacle.Why, obstacle.Advice)
	}
	return v
}

// obstacle is what keeps a value whoever it belonged to.
func (r Value) obstacle() Obstacle {
	switch {
	case r.KeptBy.Why != "":
		return r.KeptBy
	case !r.Listed:
		return Obstacle{"dns.zones does not list its zone", "To have such values removed, add " + r.Zone + " to dns.zones."}
	case r.Last && r.Fallback:
		return Obstacle{
			"it is the record's last value, and the zone falls back on public DNS, which would then answer for the name",
			"Point the name at the replacement. Delete the record by hand only if public DNS may answer for it.",
		}
	case r.Last && !r.MayRemoveLast:
		return Obstacle{
			"it is the record's last value, and a name that stops resolving is cached as missing, which delays its replacement",
			"Point the name at the replacement, or set dns.lastValue to remove.",
		}
	}
	return Obstacle{}
}

func (r Value) adviseRemove() string {
	switch {
	case r.KeptBy.Why != "":
		return "The janitor cannot take it out: " + r.KeptBy.Why + ". " + r.KeptBy.Advice
	case r.Last && (r.Fallback || r.Guardrail != ""):
		return "The janitor cannot take it out: it is the record's last value, in a zone with a guardrail or with public DNS fallback."
	case r.Last && !r.MayRemoveLast:
		return "If it is not, set dns.lastValue to remove, since this is the record's last value, and run " + r.Commands.Remove + "."
	}
	return "If it is not, run " + r.Commands.Remove + "."
}

// PublicValue is the facts about one address in a record of a public zone.
type PublicValue struct {
	IP netip.Addr
	// Owner is the machine that last had the address, and Ours says that the account or subscription still holds it.
	Owner Owner
	Ours  bool
}

// Verdict also reports the address of a machine that lives on: one that is stopped gives its public address back too.
func (p PublicValue) Verdict() Verdict {
	if p.Ours || p.Owner.Fate == 0 {
		return fine()
	}
	whose := p.Owner.Label
	if p.Owner.gone() {
		whose += ", which " + p.Owner.State
	}
	return report("the name is open to takeover: "+p.IP.String()+" was the public address of "+whose+
		", and has been given back, so whoever gets it next can answer for the name",
		"Remove the value now, or point the name elsewhere. The janitor never writes a public zone.").leftBy(p.Owner)
}

// UnlinkedValue is the facts about an address in a zone that is not linked to the network in which a machine had it.
type UnlinkedValue struct {
	IP      netip.Addr
	Network string
	// Owner is the machine that had the address last, and Free says that nothing has it now.
	Owner              Owner
	Free, InPublicZone bool
}

// Verdict only reports: with no link, nothing shows that the record means that network.
func (u UnlinkedValue) Verdict() Verdict {
	if !u.Free || !u.Owner.gone() {
		return fine()
	}
	v := Verdict{Reason: u.IP.String() + " was the address in " + u.Network + " of " + u.Owner.Label + ", which " +
		u.Owner.State}.leftBy(u.Owner)
	const advice = "If the record meant that machine, remove the value or point the name at the replacement."
	if u.InPublicZone {
		return v.but("the janitor never writes a public zone", advice)
	}
	return v.but("the zone is not linked to that network, so the record may mean another", advice)
}

// GatewayMember is the facts about a backend address of an Application Gateway.
type GatewayMember struct {
	Address
	// Advice says how to take it out.
	Advice string
}

// Verdict only reports: the one way to edit a pool is to write the whole gateway back.
func (m GatewayMember) Verdict() Verdict {
	if !m.Owner.gone() {
		return fine() // a backend may be anywhere, even outside Azure
	}
	v := m.Address.Verdict()
	if v.Kind == Remove {
		return v.but("the janitor does not edit gateways", m.Advice)
	}
	return v
}
