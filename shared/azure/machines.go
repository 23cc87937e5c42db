package azure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"cloudjanitor/shared/azure/internal/clients"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/ledger"
)

// machines asks whether scale sets, their instances and VMs exist, and keeps the ledger up to date with the answers.
type machines struct {
	*place
	ledger *ledger.Ledger
	// deaths are the earliest times that gone events give, by key.
	deaths map[string]time.Time
	sets   memo.Reads[string, *scaleSet]
	// vms holds the IDs of a VM's NICs, and nil for a VM or an instance that is gone.
	vms memo.Reads[string, []string]
	// shown are the VMs as a GET has shown them, by key.
	shown  map[string]listedVM
	teamOf func(...map[string]string) string
}

// set returns nil for a scale set whose GET gives 404.
func (m *machines) set(ctx context.Context, id armid.ID) (*scaleSet, error) {
	return m.sets.Get(id.Key(), func() (*scaleSet, error) {
		// A pool can list the NICs of a set in another subscription, which the SDK's client cannot ask about.
		var model armcompute.VirtualMachineScaleSet
		_, err := Read(ctx, m.raw, http.MethodGet, id.String(), clients.ComputeAPI, &model)
		if notFound(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		return new(newScaleSet(id, &model)), nil
	})
}

// listed saves the GET of a set that a list has shown: Compute allows few for each set, and the cluster's controllers share them.
func (m *machines) listed(set scaleSet) {
	_, _ = m.sets.Get(set.id.Key(), func() (*scaleSet, error) { return &set, nil })
}

// missing returns what gave 404: the machine itself or its scale set. Only that proves it gone.
func (m *machines) missing(ctx context.Context, id armid.ID) (what *armid.ID, err error) {
	if id.Type() != armid.ScaleSet && m.elsewhere(id.String()) {
		return nil, fmt.Errorf("%s is in another subscription", id.Name())
	}
	if id.Top().Type() == armid.ScaleSet {
		set, err := m.set(ctx, id.Top())
		switch {
		case err == nil && set == nil:
			return new(id.Top()), nil
		case err != nil, id.Type() == armid.ScaleSet:
			return nil, err
		case set.flexible:
			return nil, nil // its VMs are not found by number, so a 404 would say nothing
		}
	}
	if nics, err := m.interfacesOf(ctx, id); err != nil || nics != nil {
		return nil, err
	}
	return &id, nil
}

func (m *machines) interfacesOf(ctx context.Context, id armid.ID) ([]string, error) {
	return m.vms.Get(id.Key(), func() (nics []string, err error) {
		nics = []string{}
		if id.Type() == armid.Instance {
			_, err = m.typed.ScaleSetVMs.Get(ctx, id.Group, id.Top().Name(), id.Name(), nil)
			if a, answered := answerIn(err); answered && !notFound(err) && strings.Contains(a.causes[0].Message, "not an active") {
				err = nil // being deleted, and not gone yet
			}
		} else {
			got, failed := m.typed.VMs.Get(ctx, id.Group, id.Name(), nil)
			for _, n := range value(value(got.Properties).NetworkProfile).NetworkInterfaces {
				nics = append(nics, value(n.ID))
			}
			err, m.shown[id.Key()] = failed, newListedVM(&got.VirtualMachine)
		}
		if notFound(err) {
			return nil, nil
		}
		return nics, Explain(err)
	})
}

// death is the proof that a machine is gone.
type death struct {
	*ledger.Machine
	evidence string
}

// gone returns nil for a machine that exists, and otherwise records its death.
func (m *machines) gone(ctx context.Context, id armid.ID) (*death, error) {
	what, err := m.missing(ctx, id)
	if err == nil && what != nil {
		err = m.ledger.Load(ctx, id.Key(), what.Key())
	}
	if err != nil || what == nil {
		return nil, err
	}
	whole := m.ledger.Dead(what.Key(), m.deaths[what.Key()])
	m.ledger.Dead(id.Key(), m.deaths[id.Key()])
	own := m.ledger.Dead(id.Key(), whole.DiedAt)
	whole.Pin()
	own.Pin()
	kind := map[string]string{armid.ScaleSet: "the scale set ", armid.Instance: "the instance ", armid.VM: "the VM "}[what.Type()]
	return &death{own, "Azure says that " + kind + armid.ShortName(what.String()) + " in " + what.Group + " does not exist (404)"}, nil
}

// remember records the machines that these NICs are attached to.
func (m *machines) remember(ctx context.Context, nics []nic, sets []scaleSet) error {
	born := map[string]time.Time{}
	seen := map[string]*ledger.Seen{}
	// Most sweeps list no VMs. A NIC's tags then stand in for its VM's, and never replace what a read of the VM has shown.
	ofNIC := map[string]string{}
	for _, set := range sets {
		m.listed(set)
		born[set.id.Key()] = set.created
		seen[set.id.Key()] = &ledger.Seen{ID: set.id.Key(), Name: set.id.Name(), Born: set.created, Team: m.teamOf(plain(set.tags))}
	}
	for _, n := range nics {
		if n.machine == "" {
			continue
		}
		s := cmp.Or(seen[n.machine], &ledger.Seen{ID: n.machine, Name: n.node, Born: born[n.id.Top().Key()]})
		seen[n.machine] = s
		if n.id.Type() == armid.Interface {
			s.Interfaces = append(s.Interfaces, n.id.Key())
		}
		s.Primary, s.Node = cmp.Or(s.Primary, n.primary), s.Node || n.ofNode || m.shown[n.machine].isNode
		if n.id.Type() == armid.Interface {
			s.Team, ofNIC[n.machine] = m.teamOf(m.shown[n.machine].tags), cmp.Or(ofNIC[n.machine], m.teamOf(plain(n.tags)))
		} else {
			s.Team = m.teamOf(plain(n.tags))
		}
		for _, a := range n.addresses {
			s.Holdings = append(s.Holdings, ledger.Holding{
				Network: a.Network, Prefix: ledger.Single(a.IP), Static: a.static, Additional: a.additional,
			})
		}
	}
	ids := slices.Sorted(maps.Keys(seen))
	if err := m.ledger.Load(ctx, ids...); err != nil {
		return err
	}
	for _, id := range ids {
		record := m.ledger.Alive(*seen[id])
		record.NoteTeam(cmp.Or(record.Team, ofNIC[id]))
	}
	return nil
}

// refreshVM learns the addresses of a VM that exists.
func (m *machines) refreshVM(ctx context.Context, id armid.ID) error {
	ids, err := m.interfacesOf(ctx, id)
	if err != nil {
		return err
	}
	var nics []nic
	for _, nicID := range ids {
		if _, ok := m.here(nicID); !ok {
			continue
		}
		var n armnetwork.Interface
		if _, err := m.get(ctx, nicID, &n); err != nil {
			return err
		}
		nics = append(nics, newNIC(&n, nil))
	}
	return m.remember(ctx, nics, nil)
}
