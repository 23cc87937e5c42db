// Package entries runs the rules about things that send traffic to an address: targets, pool entries, gateway backends, routes
// and DNS values. A rule gives a Source, and its cloud a Network. List does all the rest, whatever kind of run it is.
package entries

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// Container is a target group, a pool, a route table, a DNS record or a zone. Data is the rule's own.
type Container[Data any] struct {
	// Resource and Name are as in its findings. ID is how the ledger spells Resource, if that is another way.
	Resource, Name, ID string
	// Part is its VPC or its resource group in lower case, if it lies in one.
	Part string
	// Account, Team and MetElsewhere are as in engine.Thing.
	Account, Team string
	MetElsewhere  bool
	Data          Data

	// zone is the ID of the container that it was found within.
	zone string
}

func (c *Container[Data]) id() string { return cmp.Or(c.ID, c.Resource) }

func (c *Container[Data]) thing(item string) engine.Thing {
	return engine.Thing{Resource: c.Resource, Name: c.Name, Item: item, Account: c.Account, Team: c.Team, MetElsewhere: c.MetElsewhere}
}

// Entry is one item of a container. It points at an address or, by its ID, at a machine.
type Entry[Data any] struct {
	// Item names it within its container.
	Item    string
	IP      netip.Addr
	Machine string
	// Network is the one that it says it lies in. One that does not say has Networks instead, in any of which it may mean its address,
	// and Further, which are such networks whose machines are not this place's.
	Network           string
	Networks, Further []string
	// Beyond marks one that says that it points outside its network.
	Beyond bool
	// NeedsOwner keeps any call from being spent on it unless a dead machine left it.
	NeedsOwner bool
	// ReadOnly is why no client may edit it.
	ReadOnly judge.Obstacle
	// Name is what it is called, if that may be its machine's name. Subjects are the signalled resources that this name leads to.
	Name     string
	Subjects []string
	// Port and OnGroupsPort are as in ledger.Entry, and Answers as in judge.Address.
	Port         int32
	OnGroupsPort bool
	Answers      string
	Data         Data
}

func (e *Entry[Data]) in(network string) ledger.Entry {
	return ledger.Entry{Item: e.Item, Address: ledger.Address{Network: network, IP: e.IP}, Port: e.Port, OnGroupsPort: e.OnGroupsPort}
}

// forLedger has the entry once for each of this place's networks that it may mean.
func (e *Entry[Data]) forLedger() []ledger.Entry {
	switch {
	case e.Beyond || !e.IP.IsValid():
		return []ledger.Entry{{Item: e.Item, Machine: e.Machine}}
	case e.Network != "":
		return []ledger.Entry{e.in(e.Network)}
	}
	return lists.Map(e.Networks, e.in)
}

// Found is an entry that no live machine accounts for, with the facts about its address and a proof that lacks only the rule's change.
type Found[C, E any] struct {
	engine.Candidate[judge.Address]
	Container *Container[C]
	Entry     *Entry[E]
	// FreeIn are the networks that have the address, and in which it is free.
	FreeIn []string
	// LastMachine had the address last. It is set for a Source that has NoOwners.
	LastMachine *ledger.Machine

	// likeliest is the entry in the network in which a machine last had its address, if one did. whose is for that.
	likeliest ledger.Entry
	whose     ledger.Whose
}

// InLedger is the entry as the ledger knows it, in its first network.
func (f *Found[C, E]) InLedger() ledger.Entry { return f.Entry.forLedger()[0] }

// Judged is a rule's facts.
type Judged interface{ Verdict() judge.Verdict }

// Source reads one kind of container. C and E are the rule's own data for a container and for an entry.
type Source[C, E any, Facts Judged] struct {
	// All lists the place's containers. With an error it may return those that it could list all the same.
	All func(context.Context) ([]Container[C], error)
	// ByID leaves out those that are deleted. Without it, All serves every run.
	ByID func(ctx context.Context, ids []string) ([]Container[C], error)
	// ListedAs says whether a container that the ledger knows is one of this source's, and by which ID All would list it or its zone.
	ListedAs func(id string) (string, bool)
	// Within, if set, turns what All or ByID gave into the containers to judge: a zone into its records.
	Within func(context.Context, *Container[C]) ([]Container[C], error)
	// Entries returns none for a container that is deleted.
	Entries func(context.Context, *Container[C]) ([]Entry[E], error)
	// Facts adds what is particular to the rule, and its change to the proof. With false, nothing is said of the entry.
	Facts func(context.Context, *Found[C, E]) (Facts, bool)
	// Tags is asked only for a removal. They are added to those that Facts has given.
	Tags func(context.Context, *Container[C]) ([]engine.Tags, error)

	// Whole, if set, is the finding that stands for all containers when they cannot be listed.
	Whole engine.Thing
	// LeavesSomeOut says that All gives only some of the containers, so that a sweep shows nothing about the others.
	LeavesSomeOut bool
	// Unowned, if set, describes for a sweep's notes the entries that NeedsOwner leaves out, and that nothing is seen to hold.
	Unowned string
	// NoOwners is for entries that belong to no machine, such as routes. All that counts is whether their address is free.
	NoOwners bool
	// NamedAfter, if set, reads an entry's Name as a machine's. It returns the zero Owner for one that is not.
	NamedAfter func(context.Context, *Container[C], *Entry[E]) (Owner, error)
	// Serving, if set, says in words how an entry shows its machine at work, or is empty.
	Serving func(*Container[C], *Entry[E]) string
	// History, if set, searches the audit log for entries that have no owner, or a doubtful one. Only a backfill calls it.
	// It tells the ledger of the machines that it finds, and returns the entries' registrations.
	History func(context.Context, []*Found[C, E]) ([]ledger.Registration, error)
	// Failing, if set, reports whether an entry fails its checks. History then gets it even if its address is held,
	// and one that lies outside its network is looked for in the place's others.
	Failing func(*Entry[E]) bool

	Savings[C]
}

// Savings are the optional ways to save calls. None changes what a write needs: the recheck before it makes every read.
type Savings[C any] struct {
	// AllAfter says after which events one call of All serves better than the ledger's record of where each machine is listed.
	AllAfter Events
	// LeavesToRecheck lets a first pass leave out the costliest read about the address of a machine that is known to be dead.
	LeavesToRecheck bool
	// Reuse, if set, lets a scheduled sweep reuse earlier runs' answers. It is told the machines that those have proven dead.
	Reuse func(provenDead map[string]bool)
	// PrefetchTags, if set, reads many containers' tags in one call. Tags are then taken to be costly, and may be left to the recheck.
	PrefetchTags func(ctx context.Context, forRemoval, forReport []*Container[C])
	// OneByOne is set if each container costs a call, and there may be thousands.
	OneByOne *OneByOne[C]
}

// Events picks some of a run's events.
type Events int

// The picks. The zero value picks none.
const (
	AnyChange Events = iota + 1
	ADeath
)

// OneByOne has a scheduled sweep skip the quiet containers, and an event read those that may list its machine.
type OneByOne[C any] struct {
	// Noun is what a container is called, and SkippedAs the report's key for how many were skipped.
	Noun, SkippedAs string
	// UnplacedDeath is as in ledger.PlanSkips.
	UnplacedDeath func() time.Time
	// Near returns the containers of the wanted parts, unless they are more than most. It is for a machine that no sweep has looked for.
	Near func(ctx context.Context, wanted func(part string) bool, most int) (near []Container[C], few bool, err error)
	// RecentlyDead lists the machines that have lately died, and that the pass has not asked about.
	RecentlyDead func(context.Context) ([]string, error)
}
