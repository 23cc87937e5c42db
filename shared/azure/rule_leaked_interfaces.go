package azure

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

type nicCandidate = engine.Candidate[judge.Interface]

func leakedInterfaces() rule[judge.Interface] {
	return rule[judge.Interface]{
		Name: "leaked-interfaces", OnIfEnforced: []event.Kind{event.Failed},
		List: listLooseNICs, Judge: judge.Interface.Verdict, Remedy: deletingInterfaces,
	}
}

func listLooseNICs(ctx context.Context, v *view, add func(nicCandidate)) error {
	nics, err := looseNICs(ctx, v)
	if err != nil || len(nics) == 0 {
		return err
	}
	// A NIC may have been attached to a VM of another name. A recheck follows a pass that has looked.
	if !v.pass.Recheck {
		if err := v.ledger.LoadAll(ctx); err != nil {
			return err
		}
	}
	wasOn := map[string]*ledger.Machine{}
	for _, m := range v.ledger.Machines() {
		for _, id := range m.Interfaces {
			if earlier := wasOn[id]; earlier == nil || m.FirstSeenAt.After(earlier.FirstSeenAt) {
				wasOn[id] = m
			}
		}
	}
	makers := judge.KnownMakers()
	for _, n := range nics {
		own := v.tagged(n.id, n.id.Name(), plain(n.loose.Tags))
		add(nicCandidate{Thing: own, Read: func(ctx context.Context, c *nicCandidate) (err error) {
			last := wasOn[n.id.Key()]
			if made := makers.Of(true, n.id.Name(), plain(n.loose.Tags)); made.Machine != "" {
				err = addNICFacts(ctx, v, c, n, made, last)
			} else if last != nil {
				c.Owner, c.Evidence = last.ID, []string{"it is on record as a NIC of " + last.Label()}
				c.Facts.Owner, err = v.fate(ctx, last)
			} else if wasAttached(n.loose) {
				c.Facts.WasOn = byMACAddress
			}
			c.Tags, c.Facts.Delete = tagsOf("the NIC", n.loose.Tags), text.Command(deleteNIC(n.id.String())...)
			c.Proof.ByHand = c.Facts.Delete
			return err
		}})
	}
	return nil
}

// looseNIC is one that is attached to nothing. text is set if a GET gave it.
type looseNIC struct {
	nic
	text []byte
}

func looseNICs(ctx context.Context, v *view) (found []looseNIC, err error) {
	consider := func(n nic, text []byte) {
		if n.loose != nil && v.hasInScope(n.id.String()) {
			found = append(found, looseNIC{n, text})
		}
	}
	if v.pass.Sweep {
		for _, n := range v.wholeInventory.nics {
			consider(n, nil)
		}
		return found, v.wholeInventory.nicsErr
	}
	ids := lists.Map(v.pass.RuleRefs(), func(r event.Ref) string { return r.Resource })
	for _, signal := range v.pass.SignalsOf(event.Failed) {
		if vm, _ := v.here(signal.Resource); vm.Type() == armid.VM {
			vm.Provider, vm.Path = "Microsoft.Network", []string{"networkInterfaces", vm.Name() + "-nic"}
			ids = append(ids, vm.String())
		}
	}
	for _, resource := range lists.SortedSet(ids) {
		if id, ok := v.inScope(resource); ok && id.Type() == armid.Interface {
			var model armnetwork.Interface
			if text, err := v.get(ctx, resource, &model); err != nil {
				v.pass.Unknown(thing(id, id.Name()), err)
			} else if text != nil {
				consider(newNIC(&model, nil), text)
			}
		}
	}
	return found, nil
}

func addNICFacts(ctx context.Context, v *view, c *nicCandidate, n looseNIC, made judge.Made, wasOn *ledger.Machine) error {
	vm := armid.ID{
		Subscription: n.id.Subscription, Group: n.id.Group, Provider: "Microsoft.Compute", Path: []string{"virtualMachines", made.Machine},
	}
	c.Owner = vm.Key()
	c.Facts = made.Interface(v.pass.Config.Interfaces.Makers)
	c.Facts.Static = staticAddress(n.loose)
	c.Facts.Now = v.Clock.Now()
	if wasOn != nil {
		wasOn.Pin() // an earlier version may have stored the record with an expiry, which only a write lifts
		c.Facts.WasOn = wasOn.Label()
	} else if wasAttached(n.loose) {
		c.Facts.WasOn = byMACAddress
	}
	if what, err := v.missing(ctx, vm); err != nil || what == nil {
		c.Facts.Owner = judge.Owner{Fate: judge.Exists, Label: "the VM " + vm.Name()}
		return err
	}
	v.ledger.Unlisted(vm.Key())
	machines, err := v.clusters.Machines(ctx, made.Cluster)
	if err != nil {
		return err
	}
	c.Facts.Owner = judge.Owner{Fate: judge.Dead, Label: "the VM " + vm.Name(), State: "does not exist"}
	c.Facts.FileSaved = machines.Saved
	c.Evidence = []string{
		"its tags say that cluster " + made.Cluster + " owns it", "Azure says that the VM " + vm.Name() + " does not exist (404)",
	}
	for _, m := range machines.Items {
		switch {
		case !strings.EqualFold(m.Name, vm.Name()):
		case m.Failed:
			c.Facts.Failed, c.Evidence = true, append(c.Evidence, m.String()+" has failed")
		default:
			c.Facts.Wanted = true
		}
	}
	prior, err := json.Marshal(n.loose)
	c.Proof = engine.Proof{
		BusyReason:       busy("the NIC", value(n.loose.Properties).ProvisioningState),
		OwnerLastAliveAt: v.ledger.Machine(vm.Key()).LastAliveAt(ledger.Address{}),
		Change:           journal.Change{Prior: prior, Snapshot: n.text},
	}
	return err
}

const byMACAddress = "a VM, as its MAC address shows"

// wasAttached goes by the MAC address, which Azure gives a NIC when it is first attached.
func wasAttached(n *armnetwork.Interface) bool { return value(value(n.Properties).MacAddress) != "" }

func deleteNIC(id string) []string { return []string{"az", "network", "nic", "delete", "--ids", id} }

// deletingInterfaces needs no last look: the delete is conditional, and Azure refuses it for a NIC that has been attached.
func deletingInterfaces(p *place) engine.Remedy {
	return engine.Remedy{
		ResourcesPerRecheck: 1, MaxChangesPerWrite: 1,
		Remove: func(ctx context.Context, proven []engine.Proven) error {
			c := engine.Changes(proven)[0]
			return withManualCommand(p.send(ctx, http.MethodDelete, c.Resource, ifUnchanged(c.Snapshot), nil), deleteNIC(c.Resource)...)
		},
		Present: func(ctx context.Context, changes []journal.Change) (map[string]bool, error) {
			text, err := p.get(ctx, changes[0].Resource, &armnetwork.Interface{})
			return map[string]bool{changes[0].ID: text != nil}, err
		},
	}
}

func staticAddress(n *armnetwork.Interface) bool {
	return slices.ContainsFunc(value(n.Properties).IPConfigurations, func(c *armnetwork.InterfaceIPConfiguration) bool {
		return value(value(value(c).Properties).PrivateIPAllocationMethod) == armnetwork.IPAllocationMethodStatic
	})
}
