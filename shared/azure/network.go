package azure

import (
	"cmp"
	"context"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

const grantElsewhere = "To have it judged, grant the janitor's identity its reading role there too."

// network answers for package entries. Azure tells of one machine or address in a call.
type network struct {
	*view
	// provenDead are the machines whose GET has given an earlier run 404.
	provenDead map[string]bool
}

func newNetwork(v *view) *network { return &network{view: v} }

func (*network) Covers(string) bool                         { return true } // scope is by resource group
func (*network) CallsForEach() bool                         { return true }
func (*network) Refresh(context.Context, []string) error    { return nil }
func (*network) SearchEnds(context.Context, []string) error { return nil } // a GET tells, so none is only unlisted
func (n *network) Holders([]ledger.Address) entries.Holders { return n }

func (n *network) Fate(ctx context.Context, machine string) (entries.Owner, error) {
	id, _ := armid.Parse(machine)
	m := n.ledger.Machine(machine)
	return n.ownerAt(ctx, id, cmp.Or(m.Name, armid.ShortName(machine)))
}

func (n *network) ownerAt(ctx context.Context, id armid.ID, label string) (entries.Owner, error) {
	dead, err := n.goneOrStillGone(ctx, id)
	switch {
	case err != nil:
		return entries.Owner{}, err
	case dead == nil:
		return entries.Owner{Owner: judge.Owner{Fate: judge.Exists, Label: label}, ID: id.Key(), Record: n.ledger.Machine(id.Key())}, nil
	}
	return entries.Owner{
		Owner: judge.Owner{Fate: judge.Dead, Label: label, State: "is gone"}, ID: dead.ID, Record: dead.Machine, Evidence: dead.evidence,
	}, nil
}

// goneOrStillGone skips the GET of a scale set's instance if an earlier run's gave 404, and none of this sweep's lists has the instance.
func (n *network) goneOrStillGone(ctx context.Context, id armid.ID) (*death, error) {
	m := n.ledger.Machine(id.Key())
	if id.Type() != armid.Instance || !n.provenDead[id.Key()] || m == nil || m.DiedAt.IsZero() {
		return n.gone(ctx, id)
	}
	if set, err := n.set(ctx, id.Top()); err != nil || set == nil || set.flexible || set.created.After(m.DiedAt) {
		return n.gone(ctx, id)
	}
	m.Pin()
	said := "Azure said that the instance " + armid.ShortName(id.String()) + " does not exist (404), and has not listed it since " +
		text.Time(m.MissingSince)
	return &death{m, said}, nil
}

func (n *network) Seen(a ledger.Address) (engine.Holder, bool) {
	if n.wholeInventory == nil {
		return engine.Holder{}, false
	}
	h, held := n.wholeInventory.held[a]
	return h, held
}

// Ask, if quick, reads only whether the address lies in a subnet of which Azure can tell.
func (n *network) Ask(ctx context.Context, a ledger.Address, quick bool) (entries.Answer, error) {
	ask := n.askNetwork
	if quick {
		ask = n.checkSubnet
	}
	switch said, err := ask(ctx, a); {
	case err != nil:
		return entries.Answer{}, err
	case said.unreadable:
		return entries.Answer{Doubt: judge.Obstacle{Why: said.doubt, Advice: grantElsewhere}, Hidden: true}, nil
	case said.doubt != "":
		return entries.Answer{Doubt: judge.Obstacle{Why: said.doubt}, Outside: said.inNoSubnet}, nil
	case quick:
		return entries.Answer{Free: true, Partial: true}, nil
	default:
		return entries.Answer{Free: said.free, Evidence: available(a)}, nil
	}
}

func (n *network) Identify(ctx context.Context, a ledger.Address, h engine.Holder) (engine.Holder, error) {
	if h.ID != "" {
		return h, nil
	}
	return n.inventory(ctx).held[a], nil
}

func containerOf[Data any](id armid.ID, data Data) entries.Container[Data] {
	return entries.Container[Data]{
		Resource: id.String(), Name: armid.ShortName(id.String()), ID: id.Key(), Part: strings.ToLower(id.Group), Data: data,
	}
}

// listedAs is for the containers of one resource type.
func (p *place) listedAs(resourceType string) func(string) (string, bool) {
	return func(container string) (string, bool) {
		id, inScope := p.inScope(container)
		return id.Key(), inScope && id.Type() == resourceType
	}
}
