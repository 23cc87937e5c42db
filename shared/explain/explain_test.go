package explain_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/explain"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

func ask(t *testing.T, w simtest.Web, subject string) explain.Explanation {
	t.Helper()
	x, err := explain.Subject(t.Context(), w.Engine(), subject, false)
	expect.Equal(t, "the error", err, nil)
	return x
}

func TestARemovalIsFoundByEveryNameThatSomebodyWhoWasPagedMayHave(t *testing.T) {
	w, death := simtest.DeadTarget()
	id := expect.Find(t, w.Replay(death), engine.Removed).ID
	for _, subject := range []string{simtest.Dead, simtest.Dead + ":443", "::ffff:" + simtest.Dead, w.Doomed.ID, " WEB-0 ",
		"web", w.Group.ARN, id} {
		x := ask(t, w, subject)
		expect.Equal(t, "writes for "+subject, len(x.Journal), 1)
		expect.Equal(t, "undo for "+subject, x.Undo, "janitor undo "+id)
	}
	for _, other := range []string{"10.0.1.50", "10.0.1", simtest.Live, "web-", "we"} {
		expect.Equal(t, "writes for "+other, len(ask(t, w, other).Journal), 0)
	}
}

func TestAnAddressesTimelineHasEachHolderInOrder(t *testing.T) {
	w, death := simtest.DeadTarget()
	w.Replay(death)
	w.Wait(time.Hour)
	stranger := w.AWS.Launch("database", simtest.Dead)
	w.Scan()
	x := ask(t, w, simtest.Dead)
	story := strings.Join(lists.Map(x.Timeline, func(m explain.Moment) string { return m.What }), "\n")
	if !regexp.MustCompile(`(?s)web-0\) is known to hold.*web-0\) is dead.*deregister.*database\) is known to hold`).MatchString(story) {
		t.Errorf("the timeline is:\n%s", story)
	}
	expect.Equal(t, "holders", lists.Map(x.Holders, func(h explain.Holder) string { return h.ID }), []string{stranger.ID})
}

func TestEveryGuardThatObjectsIsShownAndNothingIsWritten(t *testing.T) {
	w, _ := simtest.DeadTarget()
	w.Group.Tags["janitor:protect"], w.Config.Enforce = "", nil
	w.Scan()
	w.Wait(time.Hour)
	objections := lists.Pick(ask(t, w, simtest.Dead).Findings[0].Guards,
		func(g engine.GuardResult) (string, bool) { return g.Guard, !g.Passed })
	expect.Equal(t, "objections", objections, []string{"protection", "enforcement"})
	simtest.Untouched(t, w.Stage)
}

func TestTheJournalAnswersWhileTheCloudCannotBeReached(t *testing.T) {
	w, death := simtest.DeadTarget()
	w.Replay(death)
	w.Fail(t, "GetCallerIdentity", 0, sim.Denied())
	x := ask(t, w, simtest.Dead)
	expect.Equal(t, "writes", len(x.Journal), 1)
	expect.Mentions(t, strings.Join(x.Errors, ""), "GetCallerIdentity")
}

func TestAmongManyGroupsOnlyThoseOnRecordAreRead(t *testing.T) {
	w := simtest.NewWeb()
	for range 50 {
		w.AWS.AddGroup("service", 443)
	}
	w.Scan()
	w.Kill(w.Doomed)
	w.Calls = nil
	x := ask(t, w, simtest.Dead)
	expect.Equal(t, "findings", len(x.Findings), 1)
	expect.Mentions(t, strings.Join(x.Notes, ""), "--sweep reads everything")
	if reads := w.Count("DescribeTargetHealth"); reads > 2 {
		t.Errorf("%d groups were read", reads)
	}
}
