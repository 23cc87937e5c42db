package judge

import "time"

// Provenance is the facts about where an entry came from, set against one machine that held its address.
// An entry is a target, a pool entry, a gateway backend or a DNS value.
type Provenance struct {
	// The machine took the address between TookAfter and TookBy. EndedAt is the earliest sign of its end, and is zero while there is none.
	TookAfter, TookBy, EndedAt time.Time
	// Static is Azure's word for an address that a person assigned. Requested says that the launch request named it.
	Static, Requested bool
	// Additional is an IPv4 address beside its interface's primary one.
	// OnNode says that the machine is a Kubernetes node, where pods have those.
	Additional, OnNode bool
	// OnlyHistory says that no read showed the machine alive, and that its launch record was old when the janitor got it.
	OnlyHistory bool

	// UnownedAt is when a run first saw the entry with no machine that it could have been made for.
	UnownedAt time.Time
	// RegisteredAt is the time of its latest known RegisterTargets call.
	RegisteredAt time.Time
	// AbsentSinceEnd says that a run has seen the container without the entry since the machine ended.
	AbsentSinceEnd bool
	// Inherited says that the machine replaces one that owned the entry.
	Inherited bool
	// NamedAfterInstance says that the entry bears the name of a scale-set instance, whose address nobody can choose.
	NamedAfterInstance bool
}

// Ownership says whether an entry was made for a machine.
type Ownership struct {
	Owned bool
	// Why says what shows that it was not, as in "the entry is older than that machine".
	Why string
	// OnPurpose says that somebody chose the address, or made the entry after the death. No setting removes such an entry.
	OnPurpose bool
}

// RegisteredInLife reports whether the entry's latest registration came while the machine can have had the address.
func (p Provenance) RegisteredInLife() bool {
	// CloudTrail's times are in whole seconds.
	return !p.RegisteredAt.IsZero() && !p.RegisteredAt.Before(p.TookAfter.Truncate(time.Second)) && !p.registeredAfterEnd()
}

func (p Provenance) registeredAfterEnd() bool {
	return !p.EndedAt.IsZero() && p.RegisteredAt.After(p.EndedAt)
}

// Ownership gives an entry to the machine unless something shows that it was not made for it. Sharing an address does not show that it was.
func (p Provenance) Ownership() Ownership {
	switch {
	case p.Static:
		return Ownership{Why: "somebody chose that address: it was static", OnPurpose: true}
	case p.Requested:
		return Ownership{Why: "somebody chose that address: the launch request named it", OnPurpose: true}
	case p.Additional && !p.OnNode:
		return Ownership{Why: "it was an additional address there, and such addresses float between machines", OnPurpose: true}
	case p.NamedAfterInstance:
		return Ownership{Owned: true}
	case p.AbsentSinceEnd:
		return Ownership{Why: "the entry was added after that machine's end", OnPurpose: true}
	case p.registeredAfterEnd():
		return Ownership{Why: "the target was registered after that machine's end", OnPurpose: true}
	case p.RegisteredInLife(), p.Inherited:
		return Ownership{Owned: true}
	case !p.RegisteredAt.IsZero():
		return Ownership{Why: "the target was registered before that machine had the address"}
	case !p.UnownedAt.IsZero() && p.UnownedAt.Before(p.TookBy):
		return Ownership{Why: "the entry was there before that machine had the address"}
	case p.OnlyHistory:
		return Ownership{Why: "only history shows that machine, and nothing shows that the entry was made during its life"}
	}
	return Ownership{Owned: true}
}
