package aws_test

import (
	"testing"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

const deadV6 = "2001:db8::5"

func deadOverIPv6() (simtest.Web, []byte) {
	w := simtest.NewWeb()
	w.AWS.DeleteGroup(w.Group)
	w.AWS.Assign(w.Doomed.Interfaces[0], deadV6)
	w.Group = w.AWS.AddGroup("six", 443, deadV6)
	w.Scan()
	return w, w.Kill(w.Doomed)
}

func TestAnIPv6TargetStaysWhileItsAddressOrItsPrefixIsHeld(t *testing.T) {
	for _, held := range []string{deadV6, "2001:db8::/80"} {
		w, event := deadOverIPv6()
		holder := w.AWS.Launch("pods", "10.0.9.9", held)
		expect.Find(t, w.Replay(event), engine.Reported, "reused", holder.ID)
		expect.Find(t, w.SweepPastGrace(), engine.Reported, "reused", holder.ID)
		simtest.Untouched(t, w.Stage)
	}
}

func TestNoWriteFollowsAFailedReadOfWhoHoldsTheAddressWhicheverReadItIs(t *testing.T) {
	for _, scene := range []func() (simtest.Web, []byte){simtest.DeadTarget, deadOverIPv6} {
		// The first pass, the recheck and the last look each make one.
		for nth := 1; nth <= 3; nth++ {
			w, event := scene()
			before := w.Count("DescribeNetworkInterfaces")
			w.Intercept = func(c sim.Call) *sim.Fault {
				if c.Action == "ec2:DescribeNetworkInterfaces" && w.Count(c.Action) == before+nth {
					return new(sim.Denied())
				}
				return nil
			}
			expect.Find(t, w.Replay(event), engine.Unknown, "ec2:DescribeNetworkInterfaces")
			simtest.Untouched(t, w.Stage)
		}
	}
}
