package engine_test

import (
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

// bereaved has a dead target in each of the fleet's accounts.
func bereaved(enforceIn ...string) fleet {
	f := newFleet()
	f.Config.EnforceIn = enforceIn
	f.Scan()
	f.Wait(time.Second)
	f.kill(0, 1)
	f.kill(1, 1)
	f.Scan()
	f.Wait(time.Hour)
	return f
}

func TestRulesWriteOnlyInTheAccountsAndUnitsOfEnforceIn(t *testing.T) {
	for _, id := range []string{second, "ou-ab12-below", "ou-ab12-prod"} {
		report := bereaved(id).Sweep()
		expect.Find(t, report, engine.Removed, second)
		expect.Mentions(t, expect.Find(t, report, engine.WouldRemove, third, "enforceIn leaves out").Command, "--enforce-in "+third)
	}
	expect.Equal(t, "removals with only a subscription listed", bereaved(sim.Subscription).Sweep().Count(engine.Removed), 0)
}

func TestAnAccountThatHasLeftTheUnitIsNotWritten(t *testing.T) {
	f := bereaved("ou-ab12-prod")
	f.Organization.Members[second].Unit = ""
	expect.Equal(t, "findings that are only shown", f.Sweep().Count(engine.WouldRemove), 2)
}

func TestAnEventListsTheUnitAgainBeforeItWritesThere(t *testing.T) {
	for want, change := range map[engine.Outcome]func(fleet){
		engine.Removed:     func(fleet) {},
		engine.WouldRemove: func(f fleet) { f.Organization.Members[second].Unit = "" },
		engine.Unknown:     func(f fleet) { f.Fail(t, "ListAccountsForParent", 0, sim.Denied()) },
	} {
		f := bereaved("ou-ab12-prod")
		change(f)
		expect.Find(t, f.Replay(f.regions[0].StateChange(f.regions[0].Instances[0], "terminated")), want, second)
	}
}

func TestAnEventWithNothingToWriteListsNoUnit(t *testing.T) {
	f := bereaved("ou-ab12-prod")
	f.Calls = nil
	expect.Find(t, f.Replay(f.regions[1].StateChange(f.regions[1].Instances[0], "terminated")), engine.WouldRemove, third)
	expect.Equal(t, "listings", f.Count("ListAccountsForParent"), 0)
}

func TestAUnitThatCannotBeListedEnforcesNothingAndSaysSo(t *testing.T) {
	f := bereaved("ou-ab12-prod", third)
	f.Fail(t, "ListAccountsForParent", 0, sim.Denied())
	report := f.Sweep()
	expect.Find(t, report, engine.Unknown, second, "the units of enforceIn could not be listed")
	expect.Find(t, report, engine.Removed, third)
}

func TestAnExcludedRuleMakesNoCallAndNoPlanWritesForIt(t *testing.T) {
	w, _ := simtest.DeadTarget()
	w.Scan()
	w.Wait(time.Hour)
	planned := engine.NewPlan(w.Scan(), w.Time.Now())
	w.Config.Enforce, w.Config.Exclude, w.Calls = nil, []string{"dead-targets"}, nil
	expect.NotJudged(t, w.Sweep(), "exclude leaves out dead-targets")
	skipped := w.Engine().Apply(t.Context(), planned, nil).Skipped
	expect.Mentions(t, skipped[0].Reason, "excludes its rule")
	expect.Equal(t, "reads of targets", w.Count("DescribeTargetHealth"), 0)
}

func TestTheAdviceForAnExcludedRuleDoesNotEnforceIt(t *testing.T) {
	w, _ := simtest.DeadTarget()
	w.Scan()
	w.Wait(time.Hour)
	w.Config.Enforce, w.Config.Exclude = nil, []string{"dead-targets"}
	request := engine.Request{Signals: w.Engine().Everything(), Rules: w.Config.Exclude}
	f := expect.Find(t, w.Engine().Run(t.Context(), request), engine.WouldRemove)
	expect.Equal(t, "command", f.Command, "janitor clean --rule dead-targets --only "+f.ID)
}
