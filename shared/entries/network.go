package entries

import (
	"context"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// Network is one cloud's answers about machines and addresses, for one rule in one pass.
// It tells the ledger what became of machines, and nothing of containers or of who holds an address.
type Network interface {
	// Covers reports whether a network is in scope.
	Covers(network string) bool
	// CallsForEach reports whether each address or machine costs a call of its own.
	CallsForEach() bool
	// Refresh reads ahead what became of machines, where one call tells of many.
	Refresh(ctx context.Context, machines []string) error
	// Fate says what became of a machine, and reads that if the pass has not.
	Fate(ctx context.Context, machine string) (Owner, error)
	// SearchEnds tells the ledger when the audit log says that these unlisted machines ended. Only a backfill calls it.
	SearchEnds(ctx context.Context, machines []string) error
	// Holders is told which addresses will be asked about, and reads nothing yet.
	Holders(addresses []ledger.Address) Holders
}

// Holders says who holds addresses now.
type Holders interface {
	// Seen returns a holder that the pass has come across, other than a live machine of the ledger. It makes no call.
	Seen(ledger.Address) (engine.Holder, bool)
	// Ask may leave out its costliest read if quick is set, and then marks a free address as Partial.
	Ask(ctx context.Context, a ledger.Address, quick bool) (Answer, error)
	// Identify reads what tells a replacement from a stranger.
	Identify(ctx context.Context, a ledger.Address, h engine.Holder) (engine.Holder, error)
}

// Owner is a machine that an entry may have been made for.
type Owner struct {
	judge.Owner
	ID string
	// Record is the ledger's. A machine that is gone has one, unless nothing was ever known of it.
	Record *ledger.Machine
	// Name and Link are set if only the entry's name leads to the machine: that name, and the same in a sentence.
	Name, Link string
	// Evidence says how it is known to be gone.
	Evidence string
}

func (o Owner) gone() bool { return o.Fate > judge.Exists }

// Answer is what a network says of an address. The zero value is for one that is held by something which cannot be named.
type Answer struct {
	Free, Partial bool
	Holder        engine.Holder
	// Outside says that the address is in none of the network's subnets.
	Outside bool
	// Doubt is why a holder could go unseen. Hidden says that this holds for every address of the network.
	Doubt  judge.Obstacle
	Hidden bool
	// Evidence says how it is known to be free.
	Evidence string
}

// UnnamedHolder stands for what holds an address, though no list shows it.
func UnnamedHolder() engine.Holder {
	return engine.Holder{ID: "something that the janitor cannot list"}
}
