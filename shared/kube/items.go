package kube

import (
	"fmt"

	"cloudjanitor/shared/text"
)

// These bound the memory that a file or a live list can take. Kubernetes itself supports 5,000 Nodes, and stores no object over 1.5 MiB.
const (
	maxItemSize  = 4 << 20
	maxItems     = 200_000
	maxAddresses = 400_000
	maxNames     = 64 << 20
)

// item is what is kept of an object. It has both readings, since a list may give its kind after its items.
type item struct {
	machine Machine
	node    Node
}

// tally counts what has been kept of one file, or of one kind in one cluster.
type tally struct{ items, addresses, names int }

func (t *tally) keep(o object) (item, error) {
	m, n := o.machine(), o.node()
	t.items++
	t.addresses += len(n.Addresses)
	t.names += len(m.Kind) + len(m.Namespace) + len(m.Name) + len(m.Cluster) + len(m.ProviderID) + len(n.HangsOn)
	for _, ip := range n.Addresses {
		t.names += len(ip.Zone())
	}
	switch {
	case t.items > maxItems:
		return item{}, fmt.Errorf("it has more than the limit of %d items", maxItems)
	case t.addresses > maxAddresses:
		return item{}, fmt.Errorf("it has more than the limit of %d internal addresses", maxAddresses)
	case t.names > maxNames:
		return item{}, fmt.Errorf("its names and IDs are larger than the limit of %s", text.Size(maxNames))
	}
	return item{m, n}, nil
}

// document is what a list, or a single object, has beside its items.
type document struct {
	object
	hasItems bool
}

// malformed is a decoder's error, as opposed to a refusal of what was decoded.
type malformed struct{ error }

func (m malformed) Unwrap() error { return m.error }
