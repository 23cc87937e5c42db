package aws

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

func leakedInterfaces() rule[judge.Interface] {
	return rule[judge.Interface]{
		Name: "leaked-interfaces", OnIfEnforced: []event.Kind{event.Gone},
		List: listLooseInterfaces, Judge: judge.Interface.Verdict, Remedy: deletingInterfaces,
	}
}

// deletedInterface is what the journal keeps of one.
type deletedInterface struct {
	Description *string           `json:"description"`
	Subnet      *string           `json:"subnet"`
	Address     *string           `json:"address"`
	Tags        map[string]string `json:"tags"`
}

type interfaceCandidate = engine.Candidate[judge.Interface]

func listLooseInterfaces(ctx context.Context, v *view, add func(interfaceCandidate)) error {
	makers, lastOn, isLoose := judge.KnownMakers(), v.interfacesOfTheDead(), map[string]bool{}
	loose, err := v.readLoose(ctx, func(n types.NetworkInterface) []interfaceCandidate {
		v.pass.Count("looseInterfaces", 1)
		isLoose[sdk.ToString(n.NetworkInterfaceId)] = true
		switch c := describeInterface(v, n, makers, lastOn); {
		case !v.Scope.HasVPC(sdk.ToString(n.VpcId)) || !v.focus.Concerns(c.Thing) || isManaged(n):
		case sdk.ToString(n.OwnerId) != v.account:
			// A VPC's owner sees the interfaces of other accounts, but not their instances.
			v.pass.PassOver(c.Thing, "loose interfaces of other accounts")
		default:
			return []interfaceCandidate{c}
		}
		return nil
	})
	if err == nil {
		err = v.addTrunkFacts(ctx, loose)
	}
	if err == nil {
		err = v.describe(ctx, lists.Map(loose, func(c interfaceCandidate) string { return c.Owner })...)
	}
	if err == nil && len(loose) > 0 && !v.pass.Recheck {
		// Any instance may have taken one over. A recheck follows a pass that has looked.
		err = v.ledger.LoadAll(ctx)
	}
	if err != nil {
		return err
	}
	usedBy, historyErr := v.usersOf(isLoose), v.searchOwnersEnds(ctx, loose)
	for _, c := range loose {
		if other := slices.IndexFunc(usedBy[c.Item], func(m *ledger.Machine) bool { return m.ID != c.Owner }); other >= 0 {
			usedBy[c.Item][other].Pin()
			c.Facts.WasOn = usedBy[c.Item][other].Label()
		}
		m := v.ledger.Machine(c.Owner)
		if isInstanceID(c.Owner) {
			c.Facts.Owner, c.Unread = v.fate(ctx, c.Owner)
		}
		switch c.Facts.Owner.Fate {
		case judge.LongGone:
			m.Pin() // a later run is not to wait for lack of the record
			c.Proof.SettlesFrom = m.AuditLogEndAt
		case judge.Unlisted:
			c.Unread = cmp.Or(c.Unread, historyErr)
		}
		c.Proof.OwnerLastAliveAt = m.LastAliveAt(ledger.Address{})
		if c.Facts.Maker == "" && m != nil {
			m.Pin() // nothing else says whose it was
		}
		add(c)
	}
	return nil
}

// searchOwnersEnds lets a backfill spare the grace for the interfaces of nodes that are long dead.
func (v *view) searchOwnersEnds(ctx context.Context, loose []interfaceCandidate) error {
	if !v.pass.ReadsHistory() {
		return nil
	}
	err := network{v}.SearchEnds(ctx, lists.Pick(loose, func(c interfaceCandidate) (string, bool) {
		return c.Owner, c.Facts.Maker != "" && c.Facts.Unlisted == "" && v.instances[c.Owner] == nil && v.pass.Shows(c.Thing)
	}))
	if errors.Is(err, engine.ErrOutOfTime) {
		return nil
	}
	return err
}

// readLoose hands over the interfaces that are attached to nothing, among them all that the pass is about.
func (v *view) readLoose(ctx context.Context, keep func(types.NetworkInterface) []interfaceCandidate) ([]interfaceCandidate, error) {
	refs, vpcs := v.pass.RuleRefs(), []string{}
	if !v.pass.Sweep && len(v.deaths) == 0 && len(refs) == 1 {
		found, err := v.interfaceByID(ctx, refs[0].Item)
		return lists.FlatMap(lists.Where(found, func(n types.NetworkInterface) bool {
			return n.Status == types.NetworkInterfaceStatusAvailable
		}), keep), err
	}
	known := !v.pass.Sweep && len(refs) == 0
	for id := range v.deaths {
		if m := v.ledger.Machine(id); m != nil && len(m.Holdings) > 0 {
			vpcs = append(vpcs, lists.Map(m.Holdings, func(h ledger.Holding) string { return h.Network })...)
		} else {
			known = false
		}
	}
	if !known {
		var err error
		if vpcs, err = v.everyVPCID(ctx); err != nil {
			return nil, err
		}
	}
	return interfacesBy(ctx, v.place, inVPCs(vpcs, "status", string(types.NetworkInterfaceStatusAvailable)), keep)
}

// addTrunkFacts says of each pod's branch interface whether its trunk is still there.
func (v *view) addTrunkFacts(ctx context.Context, loose []interfaceCandidate) error {
	branches := lists.Where(loose, func(c interfaceCandidate) bool { return c.Facts.Trunk != "" })
	vpcs := lists.Map(branches, func(c interfaceCandidate) string { return c.Proof.Change.Address.Network })
	trunks := lists.Map(branches, func(c interfaceCandidate) string { return literal(c.Facts.Trunk) })
	exists, err := v.interfaceIDs(ctx, inVPCs(vpcs, "network-interface-id", trunks...))
	for i := range loose {
		loose[i].Facts.TrunkGone = loose[i].Facts.Trunk != "" && !exists[loose[i].Facts.Trunk]
	}
	return err
}

// usersOf maps loose interfaces to the machines that the ledger has seen them on. A sweep keeps those records for as long as that matters.
func (v *view) usersOf(isLoose map[string]bool) map[string][]*ledger.Machine {
	users := map[string][]*ledger.Machine{}
	for _, m := range v.ledger.Machines() {
		for _, id := range lists.Distinct(append(lists.Map(m.Holdings, func(h ledger.Holding) string { return h.Interface }),
			m.Interfaces...)) {
			if isLoose[id] {
				users[id] = append(users[id], m)
			}
		}
		if v.pass.Sweep && !m.MissingSince.IsZero() {
			m.NoteInterfacesLeft(isLoose)
		}
	}
	return users
}

// interfacesOfTheDead maps interfaces to the machines that had them to the end, unless another has had them since.
func (v *view) interfacesOfTheDead() map[string]string {
	lastOn := map[string]string{}
	for _, m := range v.ledger.Machines() {
		for _, h := range m.Holdings {
			if !m.Alive() && !isInstanceID(m.PassedTo(h.Prefix.Addr())) {
				lastOn[h.Interface] = m.ID
			}
		}
	}
	return lastOn
}

func describeInterface(v *view, n types.NetworkInterface, makers judge.Makers, lastOn map[string]string) interfaceCandidate {
	id, tags := sdk.ToString(n.NetworkInterfaceId), tagsOf(n.TagSet)
	prior, _ := json.Marshal(deletedInterface{n.Description, n.SubnetId, n.PrivateIpAddress, tags}) // strings always encode
	c := interfaceCandidate{
		Thing: engine.Thing{
			Resource: v.arn("ec2", "network-interface/"+id), Name: id, Item: id, Owner: lastOn[id], Team: v.pass.TeamOf(tags),
		},
		Tags: []engine.Tags{{Of: "the interface", Values: tags}}, Evidence: []string{"it is available"},
		Proof: engine.Proof{Change: journal.Change{Address: ledger.Address{Network: sdk.ToString(n.VpcId)}, Prior: prior}},
	}
	if c.Owner != "" {
		c.Evidence[0] += ", and is on record as an interface of " + c.Owner
	}
	if made := makers.Of(false, sdk.ToString(n.Description), tags); made.Machine != "" {
		c.Owner, c.Facts = made.Machine, made.Interface(v.pass.Config.Interfaces.Makers)
		c.Evidence = []string{
			"it is available, and its description is " + sdk.ToString(n.Description),
			"the marks of " + made.Words + " on it name " + made.Machine,
		}
	}
	c.Facts.Delete = text.Command("aws", "ec2", "delete-network-interface", "--region", v.region, "--network-interface-id", id)
	c.Proof.ByHand = c.Facts.Delete
	c.Facts.ElasticIP, c.Facts.Trunk = elasticIPOf(n), tags["vpcresources.k8s.aws/trunk-eni-id"]
	return c
}

// elasticIPOf is for an interface that is attached to nothing, which can have no other kind of public address.
func elasticIPOf(n types.NetworkInterface) string {
	association := n.Association
	for _, a := range n.PrivateIpAddresses {
		association = cmp.Or(association, a.Association)
	}
	if association == nil {
		return ""
	}
	return sdk.ToString(cmp.Or(association.PublicIp, association.CarrierIp, association.CustomerOwnedIp))
}

// isManaged reports whether the interface is a service's, which is the only one that can delete it.
func isManaged(n types.NetworkInterface) bool {
	return sdk.ToBool(n.RequesterManaged) || n.Operator != nil && sdk.ToBool(n.Operator.Managed)
}

// deletingInterfaces needs no last look: EC2 itself refuses to delete one that has been attached.
func deletingInterfaces(p *place) engine.Remedy {
	return engine.Remedy{
		ResourcesPerRecheck: 1, MaxChangesPerWrite: 1,
		Remove: func(ctx context.Context, proven []engine.Proven) error {
			changes := engine.Changes(proven)
			_, err := p.ec2().DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: &changes[0].Item})
			return refusal(err)
		},
		Present: func(ctx context.Context, changes []journal.Change) (map[string]bool, error) {
			found, err := p.interfaceByID(ctx, changes[0].Item)
			return map[string]bool{changes[0].ID: len(found) > 0}, err
		},
	}
}
