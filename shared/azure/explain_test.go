package azure_test

import (
	"testing"

	"cloudjanitor/shared/explain"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

func TestExplainNamesWhoHoldsAnAddressNow(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(nodePools)
		holders []string
	}{
		"its first holder": {func(nodePools) {}, []string{"web000000"}},
		"nobody":           {func(p nodePools) { p.Azure.DeleteScaleSet(p.old) }, nil},
		"a stranger":       {func(p nodePools) { p.Azure.DeleteScaleSet(p.old); p.Azure.AddVM("database", dead) }, []string{"database"}},
	} {
		p := newPools("web")
		p.Scan()
		c.change(p)
		x, err := explain.Subject(t.Context(), p.Engine(), dead, false)
		var holders []string
		for _, h := range x.Holders {
			holders = append(holders, h.Name)
		}
		expect.Equal(t, name+": holders", holders, c.holders)
		expect.Equal(t, name+": errors", x.Errors, []string{})
		expect.Equal(t, name+": the error", err, nil)
		simtest.Untouched(t, p.Stage)
	}
}
