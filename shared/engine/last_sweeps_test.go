package engine_test

import (
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

func TestAPersonsScanDoesNotHideAFunctionThatHasStopped(t *testing.T) {
	w := simtest.NewWeb()
	problems := func() string {
		status, err := w.Engine().Status(t.Context(), engine.StatusQuery{Wanted: everywhere, Overdue: 2 * time.Hour})
		expect.Equal(t, "error", err, nil)
		return strings.Join(status.Errors, " ")
	}
	w.Scan()
	expect.Mentions(t, problems(), "the function itself has not swept it")
	e := w.Engine()
	e.Run(t.Context(), engine.Request{Signals: e.Everything(), InFunction: true})
	w.Scan()
	expect.Equal(t, "the problems of a function that has just swept", problems(), "")
	w.Wait(3 * time.Hour)
	w.Scan()
	expect.Mentions(t, problems(), "the function's sweep is overdue")
}

func TestStatusNamesThePlacesThatWereListedAndNeverSwept(t *testing.T) {
	f := newFleet()
	f.Scan()
	f.AddMember("999900001111", "", sim.RegionName)
	_, _, err := f.Engine().FindPlaces(t.Context(), event.AWS)
	expect.Equal(t, "error", err, nil)
	status, err := f.Engine().Status(t.Context(), engine.StatusQuery{Wanted: everywhere})
	expect.Equal(t, "error", err, nil)
	expect.Equal(t, "the places", status.NeverSwept, []string{"aws/999900001111/us-east-2"})
	expect.Mentions(t, strings.Join(status.Errors, " "), "listed and never swept", "999900001111")
}
