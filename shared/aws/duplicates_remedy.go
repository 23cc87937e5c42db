package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/ledger"
)

// terminated is what the journal keeps of a duplicate, and what the last look compares.
type terminated struct {
	Image      string            `json:"image"`
	Type       string            `json:"type"`
	Subnet     string            `json:"subnet"`
	Groups     string            `json:"securityGroups"`
	Profile    string            `json:"instanceProfile"`
	Launched   time.Time         `json:"launched"`
	Tags       map[string]string `json:"tags"`
	Keeper     string            `json:"keeper"`
	KeeperTags map[string]string `json:"keeperTags"`
}

func termination(i, keeper *instance) (engine.Change, error) {
	prior, err := json.Marshal(terminated{i.shape.image, i.shape.kind, i.shape.subnet, i.shape.groups, i.shape.profile, i.launched, i.tags, keeper.id, keeper.tags})
	return engine.Change{Action: "terminate", Address: ledger.Address{Network: i.vpc}, Prior: prior}, err
}

func terminating(p *place) engine.Remedy {
	return engine.Remedy{
		// One ID a call: in a list, one protected instance fails its own zone while the others die.
		Most:     1,
		LastLook: p.stillTwins,
		Remove: func(ctx context.Context, changes []engine.Change) error {
			_, err := p.ec2().TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{changes[0].Item}}, onceEC2)
			return refusal(err)
		},
		Present: func(ctx context.Context, changes []engine.Change) (map[string]bool, error) {
			found, err := p.instancesByID(ctx, []string{changes[0].Item})
			i := found[changes[0].Item]
			return map[string]bool{changes[0].ID: i != nil && !i.terminated() && i.state != types.InstanceStateNameShuttingDown}, err
		},
	}
}

// stillTwins objects if either instance has stopped running or has had its tags changed since the recheck.
func (p *place) stillTwins(ctx context.Context, changes []engine.Change) (map[string]engine.Holder, error) {
	c := changes[0]
	var before terminated
	if err := json.Unmarshal(c.Prior, &before); err != nil {
		return nil, fmt.Errorf("the record of %s is damaged: %w", c.Item, err)
	}
	found, err := p.instancesByID(ctx, []string{c.Item, before.Keeper})
	if err != nil {
		return nil, err
	}
	twin, keeper := found[c.Item], found[before.Keeper]
	if twin.running() && keeper.running() && maps.Equal(twin.tags, before.Tags) && maps.Equal(keeper.tags, before.KeeperTags) {
		return nil, nil
	}
	return map[string]engine.Holder{c.ID: {ID: c.Item}}, nil
}
