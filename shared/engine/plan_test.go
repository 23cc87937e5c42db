package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/plan"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

// planned has a plan for two dead targets, and nothing enforced.
func planned(t testing.TB) (simtest.Web, plan.Plan, []byte) {
	w, events := deaths(2)
	w.Config.Enforce = nil
	reviewed := engine.NewPlan(w.Replay(events...), w.Time.Now())
	text, err := json.MarshalIndent(reviewed, "", "  ")
	if err != nil || len(reviewed.Items) != 2 {
		t.Fatalf("%v: %s", err, text)
	}
	return w, reviewed, text
}

func TestApplyRemovesWhatStillQualifiesAndSaysWhyNotTheRest(t *testing.T) {
	w, reviewed, _ := planned(t)
	w.AWS.Launch("database", "10.0.2.10")
	w.Kill(w.Doomed)
	r := w.Engine().Apply(t.Context(), reviewed, nil)
	expect.Equal(t, "written", simtest.Written(w.Stage), []string{"10.0.2.11:443"})
	expect.Mentions(t, r.Skipped[0].Item+r.Skipped[0].Reason, "10.0.2.10", "reused")
	expect.Equal(t, "skipped the second time", len(w.Engine().Apply(t.Context(), reviewed, nil).Skipped), 2)
}

func TestAnEditedPlanRemovesNothingThatTheRulesWouldNot(t *testing.T) {
	for name, edit := range map[string]func(simtest.Web, *plan.Item){
		"a live target":          func(_ simtest.Web, i *plan.Item) { i.Item = live + ":443" },
		"a target with no owner": func(w simtest.Web, i *plan.Item) { i.Item = w.Group.Register("10.0.50.50", 443).ID + ":443" },
		"another owner":          func(w simtest.Web, i *plan.Item) { i.Owner = w.Doomed.ID },
		"no owner":               func(_ simtest.Web, i *plan.Item) { i.Owner = "" },
		"another account":        func(_ simtest.Web, i *plan.Item) { i.Place = "aws/444455556666/us-east-2" },
		"a termination": func(w simtest.Web, i *plan.Item) {
			i.Rule, i.Item, i.Resource = "duplicate-instances", w.Doomed.ID, "arn:aws:ec2:us-east-2:111122223333:instance/"+w.Doomed.ID
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, reviewed, _ := planned(t)
			reviewed.Items = reviewed.Items[:1]
			edit(w, &reviewed.Items[0])
			for range 3 {
				expect.Equal(t, "skipped", len(w.Engine().Apply(t.Context(), reviewed, nil).Skipped), 1)
				reviewed.Items[0].ID = engine.RefID(reviewed.Items[0].Ref)
				w.Wait(w.Config.Grace)
			}
			simtest.Untouched(t, w.Stage)
		})
	}
}

func TestAPlanReadsTheSameHoweverItWasSaved(t *testing.T) {
	_, want, text := planned(t)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	for name, data := range map[string][]byte{
		"UTF-16": wide, "byte-order mark": append([]byte("\xef\xbb\xbf"), text...),
		"CRLF and blank lines": bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n\r\n")),
		"comments":             append([]byte("# reviewed\n// twice\n"), text...),
		"other case": []byte(strings.NewReplacer(`"dead-targets"`, `"Dead-Targets"`, want.Items[0].ID,
			strings.ToUpper(want.Items[0].ID)).Replace(string(text))),
	} {
		if got, err := plan.Read(bytes.NewReader(data)); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
		}
	}
}

func TestWhatIsNoPlanIsRefusedWithTheCause(t *testing.T) {
	_, _, text := planned(t)
	for cause, data := range map[string]string{
		"upgrade": `{"version": 2, "items": []}`, "needs a version and items": `{"version": 1, "findings": []}`,
		"line 3":        "{\n\"version\": 1,\n\"items\": [",
		"skip":          strings.Replace(string(text), `"rule"`, `"skip": true, "rule"`, 1),
		"the rules are": strings.Replace(string(text), "dead-targets", "dead-target", 1),
		"letter case":   strings.Replace(string(text), "arn:aws", "ARN:AWS", 1),
	} {
		if _, err := plan.Read(strings.NewReader(data)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("wanted %q, got %v", cause, err)
		}
	}
}

func TestAMistakeInAPlanIsNamedByItsPlaceAndNotByAGoType(t *testing.T) {
	for data, want := range map[string]string{
		`[1]`:                            "line 1: not a plan: it is not an object",
		"{\n\"version\": \"1\"}":         "not a plan: unexpected JSON string in version",
		`{"version": 1, "items": 3}`:     "line 1: not a plan: items is not a list",
		`{"version": 1, "items": []} {}`: "line 1: not a plan: there is more after the object's end",
		"{\"version\": 1, \"items\": [\n{\n\"rule\":\n,}\n\n]}": "line 4: not a plan: bad JSON: " +
			"invalid character ',' looking for beginning of value",
		`{"items": [{"new": 1}], "version": 2}`:          "the plan has version 2 and this janitor reads version 1: upgrade it",
		`{"version": 1, "items": [], "created": "soon"}`: `not a plan: "soon" is not a time such as 2026-03-31T12:00:00Z`,
		`{"version": 1, "items": [{"rule": 3}]}`:         "item 1: unexpected JSON number in rule",
		`{"version": 1, "items": [{"skip": true}]}`:      `item 1: unknown key "skip"`,
	} {
		_, err := plan.Read(strings.NewReader(data))
		expect.Equal(t, data, fmt.Sprint(err), want)
	}
}

func FuzzReadPlan(f *testing.F) {
	_, _, text := planned(f)
	f.Add(text)
	f.Add([]byte(`{"version": 1, "items": [{}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		reviewed, err := plan.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		// Whatever reads as a plan must leave a world without a death alone.
		w := simtest.NewWeb()
		w.Engine().Apply(t.Context(), reviewed, nil)
		simtest.Untouched(t, w.Stage)
	})
}

func TestAPlansItemIsSkippedWithTheReasonWhenItIsIgnoredOrCannotBeRead(t *testing.T) {
	for said, change := range map[string]func(simtest.Web, plan.Plan){
		"the configuration ignores it": func(w simtest.Web, p plan.Plan) { w.Config.Ignore = []string{p.Items[0].ID, p.Items[1].ID} },
		"as a read failed":             func(w simtest.Web, _ plan.Plan) { w.Fail(t, "DescribeTargetHealth", 0, sim.Denied()) },
	} {
		w, reviewed, _ := planned(t)
		change(w, reviewed)
		r := w.Engine().Apply(t.Context(), reviewed, nil)
		expect.Equal(t, "skipped", len(r.Skipped), 2)
		expect.Mentions(t, r.Skipped[0].Reason, said)
		simtest.Untouched(t, w.Stage)
	}
}

func TestADryRunSaysThatAPauseWouldStopTheRealOne(t *testing.T) {
	w, reviewed, _ := planned(t)
	if _, err := w.Engine().Pause(t.Context(), "an incident"); err != nil {
		t.Fatal(err)
	}
	expect.Mentions(t, strings.Join(w.Engine().ApplyPart(t.Context(), reviewed, engine.Request{}).Notes, ""),
		"would write nothing", "an incident")
}
