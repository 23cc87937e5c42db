package aws

import (
	"cmp"
	"context"
	"encoding/json"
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
	available := []string{string(types.NetworkInterfaceStatusAvailable)}
	loose, err := interfacesBy(ctx, v.place, "status", available, func(n types.NetworkInterface) []interfaceCandidate {
		v.pass.Count("looseInterfaces", 1)
		isLoose[sdk.ToString(n.NetworkInterfaceId)] = true
		if c := describeInterface(v, n, makers, lastOn); v.ownsLoose(n) && isInstanceID(c.Owner) && v.concerns(c.Thing) {
			return []interfaceCandidate{c}
		}
		return nil
	})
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
	usedBy := v.usersOf(isLoose)
	for _, c := range loose {
		if other := slices.IndexFunc(usedBy[c.Item], func(m *ledger.Machine) bool { return m.ID != c.Owner }); other >= 0 {
			usedBy[c.Item][other].Pin()
			c.Facts.WasOn = usedBy[c.Item][other].Label()
		}
		m := v.ledger.Machine(c.Owner)
		c.Facts.Owner = v.owner(c.Owner)
		c.Proof.HeldAt = m.HeldAt(ledger.Address{})
		if c.Facts.Maker == "" {
			m.Pin() // nothing else says whose it was
		}
		add(c)
	}
	return nil
}

// usersOf maps loose interfaces to the machines that the ledger has seen them on. A sweep keeps those records for as long as that matters.
func (v *view) usersOf(isLoose map[string]bool) map[string][]*ledger.Machine {
	users := map[string][]*ledger.Machine{}
	for _, m := range v.ledger.Machines() {
		for _, id := range lists.Distinct(append(lists.Map(m.Holdings, func(h ledger.Holding) string { return h.Interface }), m.Interfaces...)) {
			if isLoose[id] {
				users[id] = append(users[id], m)
			}
		}
		if v.pass.Sweep && !m.Ended.IsZero() {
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
		Thing: engine.Thing{Resource: v.arn("ec2", "network-interface/"+id), Name: id, Item: id, Owner: lastOn[id]},
		Tags:  []engine.Tags{{Of: "the interface", Values: tags}}, Evidence: []string{"it is available, and is on record as an interface of " + lastOn[id]},
		Proof: engine.Proof{Change: journal.Change{Address: ledger.Address{Network: sdk.ToString(n.VpcId)}, Prior: prior}},
	}
	if made := makers.Of(false, sdk.ToString(n.Description), tags); made.Machine != "" {
		c.Owner, c.Facts = made.Machine, made.Interface(v.pass.Config.Interfaces.Makers)
		c.Evidence = []string{"it is available, and its description is " + sdk.ToString(n.Description), "the marks of " + made.Words + " on it name " + made.Machine}
	}
	c.Facts.Delete = text.Command("aws", "ec2", "delete-network-interface", "--region", v.region, "--network-interface-id", id)
	c.Proof.ByHand = c.Facts.Delete
	c.Facts.ElasticIP = elasticIPOf(n)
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

// ownsLoose also requires this account: a VPC's owner sees the interfaces of other accounts, but not their instances.
func (p *place) ownsLoose(n types.NetworkInterface) bool {
	return n.Status == types.NetworkInterfaceStatusAvailable && !sdk.ToBool(n.RequesterManaged) && (n.Operator == nil || !sdk.ToBool(n.Operator.Managed)) &&
		sdk.ToString(n.OwnerId) == p.account && p.Scope.HasVPC(sdk.ToString(n.VpcId))
}

// deletingInterfaces needs no last look: EC2 itself refuses to delete one that has been attached.
func deletingInterfaces(p *place) engine.Remedy {
	return engine.Remedy{
		Remove: func(ctx context.Context, changes []journal.Change) error {
			_, err := p.ec2().DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: &changes[0].Item}, onceEC2)
			return refusal(err)
		},
		Present: func(ctx context.Context, changes []journal.Change) (map[string]bool, error) {
			found, err := p.interfaceIDs(ctx, "network-interface-id", changes[0].Item)
			return map[string]bool{changes[0].ID: len(found) > 0}, err
		},
	}
}
