package aws

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
)

// removedValue is what the journal keeps: the set with that value alone, and the linked VPCs in which the address had to be free.
type removedValue struct {
	Set  types.ResourceRecordSet `json:"set"`
	VPCs []dns.Network           `json:"vpcs"`
}

func (h hostedZones) Prior(value dns.Value, freeIn []string) (json.RawMessage, error) {
	removed := removedValue{VPCs: lists.Map(freeIn, func(id string) dns.Network {
		return dns.Network{ID: id, Region: h.linked[id].Region, Account: h.ownerIfOther(id)}
	})}
	if err := json.Unmarshal(value.Record.Text, &removed.Set); err != nil {
		return nil, err
	}
	removed.Set.ResourceRecords = lists.Where(removed.Set.ResourceRecords, func(r types.ResourceRecord) bool {
		return value.Is(sdk.ToString(r.Value))
	})
	return json.Marshal(removed)
}

func removingValues(p *place) engine.Remedy {
	const mostValues = 400
	return engine.Remedy{
		ResourcesPerRecheck: 100, MaxChangesPerWrite: mostValues, JoinsWrite: fitInOneBatch, Lag: readLag,
		LastLook: p.whoHoldsInLinkedVPCs, Remove: p.removeValues, Present: p.valuesPresent, Restore: engine.ForOne(p.restoreValue),
		ItemsLeft: func(changes []journal.Change) int {
			_, rest, _ := withoutValues(changes) // Remove reports a snapshot that does not open
			return len(rest.ResourceRecords)
		},
		BeforeRestore: func(ctx context.Context, changes []journal.Change) (look engine.Look, err error) {
			key, _ := parseRecordKey(changes[0].Resource)
			home, err := p.mustReach(changes[0].Account, "")
			if err != nil {
				return look, err
			}
			tags, err := home.zoneTags(ctx, key.zone)
			look.Tags = dns.Protection(tags, dns.Record{})
			if err == nil {
				look.Held, err = p.heldByPrefix(ctx, changes)
			}
			if err == nil {
				_, err = home.setToRestoreInto(ctx, changes[0])
			}
			return look, err
		},
	}
}

func (p *place) whoHoldsInLinkedVPCs(ctx context.Context, changes []journal.Change) (engine.Look, error) {
	return p.whoHoldsIn(ctx, changes, func(c journal.Change) ([]dns.Network, error) {
		removed, err := journal.PriorOf[removedValue](c)
		return removed.VPCs, err
	})
}

// withoutValues returns the set as the recheck read it, and as the changes would leave it.
func withoutValues(changes []journal.Change) (read, rest types.ResourceRecordSet, err error) {
	err = json.Unmarshal(changes[0].Snapshot, &read)
	rest = read
	rest.ResourceRecords = lists.Where(read.ResourceRecords, func(r types.ResourceRecord) bool {
		return !dns.Removes(changes, sdk.ToString(r.Value))
	})
	return read, rest, err
}

func byRecord(changes []journal.Change) [][]journal.Change {
	return lists.GroupBy(changes, func(c journal.Change) string { return c.Resource })
}

// fitInOneBatch keeps to one zone, and to Route 53's 1,000 values and 32,000 characters. A swap names each value twice.
func fitInOneBatch(batch, other []journal.Change) bool {
	const mostValues = 200
	zone, _ := parseRecordKey(batch[0].Resource)
	otherZone, _ := parseRecordKey(other[0].Resource)
	values := 0
	for _, ofRecord := range append(byRecord(batch), other) {
		values += bytes.Count(ofRecord[0].Snapshot, []byte(`"Value"`))
	}
	return zone.zone == otherZone.zone && values <= mostValues
}

func (p *place) removeValues(ctx context.Context, proven []engine.Proven) error {
	changes := engine.Changes(proven)
	var batch []types.Change
	for _, ofRecord := range byRecord(changes) {
		read, rest, err := withoutValues(ofRecord)
		if err != nil {
			return engine.NotAttempted(err)
		}
		batch = append(batch, swapBatch(read, rest).Changes...)
	}
	key, _ := parseRecordKey(changes[0].Resource)
	home, err := p.mustReach(changes[0].Account, "")
	if err != nil {
		return engine.NotAttempted(err)
	}
	return home.changeSets(ctx, key.zone, &types.ChangeBatch{Changes: batch})
}

func (p *place) valuesPresent(ctx context.Context, changes []journal.Change) (map[string]bool, error) {
	home, err := p.mustReach(changes[0].Account, "")
	if err != nil {
		return nil, err
	}
	records, err := home.readRecords(ctx, lists.Distinct(lists.Map(changes, func(c journal.Change) string { return c.Resource })))
	return journal.Present(changes, func(c journal.Change) bool { return slices.Contains(records[c.Resource].Values, c.Address.IP) }), err
}

// swapBatch is a compare-and-swap: a batch is all or nothing, and its DELETE fails unless it repeats the set exactly.
// An UPSERT would overwrite another's edit.
func swapBatch(read, wanted types.ResourceRecordSet) *types.ChangeBatch {
	batch := []types.Change{
		{Action: types.ChangeActionDelete, ResourceRecordSet: &read}, {Action: types.ChangeActionCreate, ResourceRecordSet: &wanted},
	}
	batch = slices.DeleteFunc(batch, func(c types.Change) bool { return len(c.ResourceRecordSet.ResourceRecords) == 0 })
	return &types.ChangeBatch{Changes: batch}
}

func (p *place) swapSet(ctx context.Context, zone string, read, wanted types.ResourceRecordSet) error {
	return p.changeSets(ctx, zone, swapBatch(read, wanted))
}

func (p *place) changeSets(ctx context.Context, zone string, batch *types.ChangeBatch) error {
	_, err := p.route53().ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{HostedZoneId: &zone, ChangeBatch: batch})
	// AWS does not say which code a guardrail's refusal has, only that it names the guardrail.
	if err != nil && regexp.MustCompile(`[A-Z]_CHECK\b`).MatchString(err.Error()) {
		return &engine.Refusal{Kind: engine.Barred, Err: Explain(err), Advice: "The janitor never lifts a zone's guardrail."}
	}
	invalid, refused := errors.AsType[*types.InvalidChangeBatch](err)
	if !refused {
		return refusal(err)
	}
	said := strings.Join(append(invalid.Messages, invalid.ErrorMessage()), " ")
	r := &engine.Refusal{
		Kind: engine.Barred, Err: errors.New("the change was refused: " + strings.TrimSpace(said)),
		Advice: "The janitor never lifts a record's protection.",
	}
	// Only the message tells a set that has changed from one that is protected.
	if slices.ContainsFunc([]string{"do not match", "not found", "already exists"}, func(words string) bool {
		return strings.Contains(said, words)
	}) {
		r.Kind, r.Advice = engine.Conflict, "Look at it again, and retry."
	}
	return r
}

func (p *place) restoreValue(ctx context.Context, c journal.Change) error {
	removed, err := journal.PriorOf[removedValue](c)
	if err != nil {
		return engine.NotAttempted(err)
	}
	home, err := p.mustReach(c.Account, "")
	if err != nil {
		return engine.NotAttempted(err)
	}
	key, _ := parseRecordKey(c.Resource)
	return engine.AfterConflicts(func() error {
		switch now, err := home.setToRestoreInto(ctx, c); {
		case err != nil:
			return engine.NotAttempted(err)
		case now == nil:
			return home.swapSet(ctx, key.zone, types.ResourceRecordSet{}, removed.Set)
		case slices.Contains(p.newRecord(key.zone, now).Values, c.Address.IP):
			return nil
		default:
			wanted := *now
			wanted.ResourceRecords = slices.Concat(now.ResourceRecords, removed.Set.ResourceRecords)
			return home.swapSet(ctx, key.zone, *now, wanted)
		}
	})
}

// setToRestoreInto returns nil for a set that is to be made again.
func (p *place) setToRestoreInto(ctx context.Context, c journal.Change) (*types.ResourceRecordSet, error) {
	key, _ := parseRecordKey(c.Resource)
	switch now, err := p.readSet(ctx, key); {
	case err != nil:
		return nil, err
	case now == nil:
		return nil, dns.MayRecreate(c)
	case now.AliasTarget != nil:
		return nil, errors.New("the record is now an alias")
	default:
		return now, nil
	}
}
