package aws

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

const (
	stopAction      = "stop"
	terminateAction = "terminate"
)

// duplicate is what the journal keeps of an instance that is stopped or terminated, and what the last look compares.
type duplicate struct {
	Image      string            `json:"image"`
	Type       string            `json:"type"`
	Subnet     string            `json:"subnet"`
	Groups     string            `json:"securityGroups"`
	Profile    string            `json:"instanceProfile"`
	Launched   time.Time         `json:"launched"`
	Started    time.Time         `json:"started,omitzero"`
	Running    bool              `json:"running,omitempty"`
	Tags       map[string]string `json:"tags"`
	Keeper     string            `json:"keeper"`
	KeeperTags map[string]string `json:"keeperTags"`
	// Failing are its targets, all of which failed their checks.
	Failing []string `json:"failing,omitempty"`
}

func changeTo(action string, i, keeper *instance, targets []judge.Target) (journal.Change, error) {
	failing := lists.Map(targets, func(t judge.Target) string { return t.Name })
	prior, err := json.Marshal(duplicate{
		Image: i.shape.Image, Type: i.shape.Type, Subnet: i.shape.Subnet, Groups: i.shape.SecurityGroups, Profile: i.shape.Profile,
		Launched: i.launched, Started: i.started, Running: i.running(), Tags: i.tags, Keeper: keeper.id,
		KeeperTags: keeper.tags, Failing: failing,
	})
	return journal.Change{Action: action, Address: ledger.Address{Network: i.vpc}, Prior: prior}, err
}

// priorOf gives the zero value for a damaged record, which shows nothing to be unchanged.
func priorOf(c journal.Change) (before duplicate) {
	_ = json.Unmarshal(c.Prior, &before)
	return before
}

// startedSince reports whether the instance has been started since the change was decided, even if it is stopped again now.
func startedSince(c journal.Change, i *instance) bool { return !i.started.Equal(priorOf(c).Started) }

func terminating(p *place) engine.Remedy {
	return engine.Remedy{
		// One ID a call: in a list, one protected instance fails its own zone while the others die.
		ResourcesPerRecheck: 1, MaxChangesPerWrite: 1,
		LastLook: p.stillTwins,
		Remove: func(ctx context.Context, proven []engine.Proven) (err error) {
			changes := engine.Changes(proven)
			if ids := []string{changes[0].Item}; changes[0].Action == stopAction {
				_, err = p.ec2().StopInstances(ctx, &ec2.StopInstancesInput{InstanceIds: ids})
			} else {
				_, err = p.ec2().TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: ids})
			}
			return refusal(err)
		},
		Present: func(ctx context.Context, changes []journal.Change) (map[string]bool, error) {
			c := changes[len(changes)-1]
			found, err := p.instancesByID(ctx, []string{c.Item})
			i := found[c.Item]
			return map[string]bool{c.ID: i.present() && (c.Action != stopAction || !i.stopped())}, err
		},
		BeforeRestore: func(ctx context.Context, changes []journal.Change) (engine.Look, error) {
			return engine.Look{Tags: []engine.Tags{}}, p.checkStartable(ctx, changes[0])
		},
		Restores: func(c journal.Change) bool { return c.Action == stopAction },
		Restore:  engine.ForOne(p.startAgain), AwaitRestore: p.awaitRunning,
	}
}

// stillTwins objects if anything that this one read can show has changed since the recheck.
func (p *place) stillTwins(ctx context.Context, changes []journal.Change) (engine.Look, error) {
	c := changes[0]
	before, err := journal.PriorOf[duplicate](c)
	if err != nil {
		return engine.Look{}, err
	}
	found, err := p.instancesByID(ctx, []string{c.Item, before.Keeper})
	if err != nil {
		return engine.Look{}, err
	}
	twin, keeper := found[c.Item], found[before.Keeper]
	twinAsItWas := twin.present() && twin.running() == before.Running && !startedSince(c, twin) &&
		maps.Equal(twin.tags, before.Tags) && twin.work().Lasting() == ""
	keeperAsItWas := keeper.running() && maps.Equal(keeper.tags, before.KeeperTags)
	return engine.Look{Changed: !twinAsItWas || !keeperAsItWas}, nil
}

// checkStartable ignores protect tags: whoever adds one to a stopped duplicate wants it kept.
func (p *place) checkStartable(ctx context.Context, c journal.Change) error {
	found, err := p.instancesByID(ctx, []string{c.Item})
	if err == nil && !found[c.Item].present() {
		err = errors.New("the instance has been terminated")
	}
	return err
}

// awaitRunning waits out pending. EC2 accepts a start that it cannot finish, and the instance then falls back to stopped.
func (p *place) awaitRunning(ctx context.Context, c journal.Change) error {
	const longest, poll = 10 * time.Minute, 3 * time.Second
	began, wasPending := p.Clock.Now(), false
	for {
		found, err := p.instancesByID(ctx, []string{c.Item})
		i, waited := found[c.Item], p.Clock.Now().Sub(began)
		switch {
		case err != nil:
			return fmt.Errorf("whether it is running could not be read: %w", err)
		case i.running():
			return nil
		case !i.present():
			return errors.New("the instance has been terminated")
		case i.stopped() && (wasPending || waited > readLag):
			return errors.New("it did not start, and is stopped. If its volumes use a KMS key of your own, " +
				"whoever starts it needs kms:CreateGrant " +
				"on that key. The janitor will not terminate it now")
		case waited > longest:
			return fmt.Errorf("it is still %s after %s; run undo again to go on waiting", i.state, text.Duration(longest))
		}
		wasPending = wasPending || !i.stopped()
		if err := p.Clock.Sleep(ctx, poll); err != nil {
			return err
		}
	}
}

func (p *place) startAgain(ctx context.Context, c journal.Change) error {
	_, err := p.ec2().StartInstances(ctx, &ec2.StartInstancesInput{InstanceIds: []string{c.Item}})
	if isCode(err, "IncorrectInstanceState") {
		return &engine.Refusal{
			Err: Explain(err), Advice: "The janitor will not terminate it now. Run undo again once it has finished stopping.",
		}
	}
	return refusal(err)
}
