package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/plan"
	"cloudjanitor/shared/sim/expect"
)

const item = `{"id": "3F2A9C41D07E", "rule": "Dead-Targets", "place": "AWS/111122223333/us-east-2", "resource": "arn:aws:Group", ` +
	`"item": "FD00::5"}`

func withItems(items ...string) string {
	return `{"version": 1, "items": [` + strings.Join(items, ",") + `]}`
}

func TestAnEditedPlanIsReadInAnyLetterCaseButThatOfAnARN(t *testing.T) {
	read, err := plan.Read(strings.NewReader("// reviewed\n" + withItems(item)))
	expect.Equal(t, "the error", err, nil)
	expect.Equal(t, "the items", read.Items, []plan.Item{{
		ID: "3f2a9c41d07e", Ref: event.Ref{
			Rule: "dead-targets", Place: "aws/111122223333/us-east-2", Resource: "arn:aws:Group", Item: "fd00::5",
		},
	}})
}

func TestWhatIsNoPlanIsRefusedWithItsCauseAndNoItem(t *testing.T) {
	for want, content := range map[string]string{
		"upgrade it":                `{"version": 2, "items": [{"new": true}]}`,
		"needs a version and items": `{"version": 1, "findings": []}`,
		"needs a version":           `{"items": []}`,
		"line 3: not a plan":        "{\n\"version\": 1,\n\"items\": [" + item + ",]}",
		`"settings"`:                `{"version": 1, "items": [], "settings": {}}`,
		"item 2":                    withItems(item, `{"skip": true}`),
		"unknown rule":              withItems(strings.Replace(item, "Dead-Targets", "dead", 1)),
		"a place and a resource":    withItems(`{"rule": "dead-targets"}`),
		"is not an ARN":             withItems(strings.ToUpper(strings.Replace(item, "}", "", 1)) + "}"),
		"not a plan":                withItems(item) + withItems(item),
	} {
		read, err := plan.Read(strings.NewReader(content))
		expect.Mentions(t, fmt.Sprint(err), want)
		expect.Equal(t, "items", len(read.Items), 0)
	}
}

func TestWhetherAnItemCanBeUndoneGoesByTheCatalogueAndNotByThePlan(t *testing.T) {
	for _, c := range []struct {
		rule, place, action string
		reversible          bool
		says                string
	}{
		{"dead-targets", "aws/1/r", "", true, "janitor undo puts it back"},
		{"stale-routes", "azure/s", "delete route", true, "janitor undo puts it back"},
		{"stale-routes", "aws/1/r", "delete route", false, "this CANNOT BE UNDONE"},
		{"stale-pool-members", "azure/s", "refresh", false, "this CANNOT BE UNDONE"},
		{"duplicate-instances", "aws/1/r", "terminate", false, "this CANNOT BE UNDONE"},
		{"duplicate-instances", "aws/1/r", "stop", false, "the termination that follows CANNOT BE UNDONE"},
	} {
		edited := plan.Item{Ref: event.Ref{Rule: c.rule, Place: c.place}, Action: c.action, Reversible: new(!c.reversible)}
		expect.Equal(t, c.rule+" can be undone", edited.CanBeUndone(), c.reversible)
		expect.Mentions(t, edited.Describe(), c.says)
	}
}
