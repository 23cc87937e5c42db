package judge_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/judge"
)

func owner(fate judge.Fate) judge.Owner {
	return judge.Owner{Fate: fate, Label: "i-1 (web-0)", State: "has that fate"}
}

func TestAnEntryGoesOnlyWhenItsOwnerIsGoneAndNothingHoldsItsAddress(t *testing.T) {
	dead, unlisted, exists := owner(judge.Dead), owner(judge.Unlisted), owner(judge.Exists)
	stranger, obstacle := judge.HolderFacts{Label: "i-2 (database)"}, judge.Obstacle{Why: "the obstacle", Advice: "Look."}
	for name, row := range map[string]struct {
		facts judge.Address
		want  string
	}{
		"the owner is terminated":         {judge.Address{Owner: dead}, "direct"},
		"health lags behind the death":    {judge.Address{Owner: dead, Answers: "healthy"}, "direct"},
		"the owner is unlisted":           {judge.Address{Owner: unlisted}, "remove"},
		"unlisted, and the target passes": {judge.Address{Owner: unlisted, Answers: "healthy"}, "wait"},
		"CloudTrail has its end long ago": {judge.Address{Owner: owner(judge.LongGone)}, "direct"},
		"and yet the target passes":       {judge.Address{Owner: owner(judge.LongGone), Answers: "healthy"}, "wait"},
		"the owner exists":                {judge.Address{Owner: exists, RemoveUnattributed: true}, "its machine i-1 (web-0) exists"},

		"a stranger holds it":      {judge.Address{Owner: dead, Holder: stranger}, "reused by i-2"},
		"a replacement holds it":   {judge.Address{Owner: dead, Holder: judge.HolderFacts{Label: "i-2", IsReplacement: true}}, "fine"},
		"the owner still holds it": {judge.Address{Owner: unlisted, Holder: judge.HolderFacts{Label: "i-1", IsOwner: true}}, "wait"},
		"its interface has outlived it": {
			judge.Address{Owner: dead, Holder: judge.HolderFacts{Label: "eni-1", IsOwnersInterface: true}}, "outlived",
		},
		"held, with no owner": {judge.Address{Holder: stranger, RemoveUnattributed: true}, "fine"},

		"free, with no owner":      {judge.Address{}, "no dead machine is known"},
		"and unattributed: remove": {judge.Address{RemoveUnattributed: true}, "remove"},
		"and the target is new":    {judge.Address{RemoveUnattributed: true, Answers: "initial"}, "wait"},
		"older than its last holder": {
			judge.Address{Unowned: judge.Unowned{LastHolder: "i-3", Why: "it is older"}}, "i-3 had it last, but it is older",
		},
		"made on purpose, whatever is set": {
			judge.Address{Unowned: judge.Unowned{OnPurpose: true}, RemoveUnattributed: true}, "on purpose",
		},
		"in none of the subnets": {judge.Address{Owner: dead, Outside: true}, "fine"},
		"in a delegated subnet":  {judge.Address{Owner: dead, Doubt: obstacle}, "cannot be known: the obstacle"},
		"there, with no owner":   {judge.Address{Doubt: obstacle, RemoveUnattributed: true}, "fine"},
		"in a network out of sight": {
			judge.Address{Doubt: obstacle, Hidden: true, RemoveUnattributed: true}, "cannot be judged: the obstacle",
		},
		"in a pool that is Azure's": {judge.Address{Owner: dead, ReadOnly: obstacle}, "but the obstacle"},
		"in it, with no owner":      {judge.Address{ReadOnly: obstacle, RemoveUnattributed: true}, "fine"},
		"in it, and held":           {judge.Address{Owner: dead, ReadOnly: obstacle, Holder: stranger}, "fine"},
	} {
		row.facts.IP = netip.MustParseAddr("10.0.1.5")
		t.Run(name, func(t *testing.T) { check(t, row.facts.Verdict(), row.want) })
	}
}

func TestAPersonsWordStandsInForAnOwnerAndForNothingElse(t *testing.T) {
	obstacle := judge.Obstacle{Why: "the obstacle", Advice: "Look."}
	for name, row := range map[string]struct {
		facts        judge.Address
		want, advice string
	}{
		"free, with no owner":        {judge.Address{}, "remove", ""},
		"made on purpose":            {judge.Address{Unowned: judge.Unowned{OnPurpose: true}}, "remove", ""},
		"its machine has moved":      {judge.Address{Owner: owner(judge.Exists)}, "remove", ""},
		"held":                       {judge.Address{Holder: judge.HolderFacts{Label: "i-2"}}, "i-2 holds", "`provider`"},
		"healthy, though it is dead": {judge.Address{Owner: owner(judge.Dead), Answers: "healthy"}, "is healthy", "`remove`"},
		"initial":                    {judge.Address{Answers: "initial"}, "is initial", "`remove`"},
		"not known to be free":       {judge.Address{Doubt: obstacle}, "cannot be known", "`provider`"},
		"outside the network":        {judge.Address{Outside: true}, "outside", "`provider`"},
		"in a pool that is Azure's":  {judge.Address{ReadOnly: obstacle}, "the obstacle", "Look."},
	} {
		row.facts.IP, row.facts.OnRequest = netip.MustParseAddr("10.0.1.5"), true
		row.facts.Commands = judge.Commands{Remove: "`remove`", Provider: "`provider`"}
		t.Run(name, func(t *testing.T) {
			got := row.facts.Verdict()
			if check(t, got, row.want); !strings.Contains(got.Advice, row.advice) {
				t.Errorf("the advice is %q", got.Advice)
			}
		})
	}
}

func TestALooseInterfaceGoesOnlyWhenItsMachineIsGoneAndNobodyMayBeRebuildingIt(t *testing.T) {
	dead, saved := owner(judge.Dead), noon().Add(-time.Minute)
	for name, row := range map[string]struct {
		facts judge.Interface
		want  string
	}{
		"its machine is dead":           {judge.Interface{Owner: dead}, "remove"},
		"its machine is unlisted":       {judge.Interface{Owner: owner(judge.Unlisted)}, "remove"},
		"its machine exists":            {judge.Interface{Owner: owner(judge.Exists)}, "fine"},
		"its machine is not known":      {judge.Interface{}, "fine"},
		"a Machine will try again":      {judge.Interface{Owner: dead, Wanted: true}, "may yet come"},
		"it was once attached":          {judge.Interface{Owner: dead, WasOn: "master-0"}, "once attached to master-0"},
		"it has an Elastic IP":          {judge.Interface{Owner: dead, ElasticIP: "203.0.113.7"}, "Elastic IP 203.0.113.7"},
		"its trunk is gone":             {judge.Interface{Trunk: "eni-1", TrunkGone: true}, "trunk eni-1 is gone"},
		"its trunk is there":            {judge.Interface{Trunk: "eni-1"}, "fine"},
		"its address is static":         {judge.Interface{Owner: dead, Static: true}, "static"},
		"a file has its Machine failed": {judge.Interface{Owner: dead, Failed: true, FileSaved: saved}, "remove"},
		"a file lacks its Machine":      {judge.Interface{Owner: dead, FileSaved: saved}, "only some Machines"},
		"its maker is not listed":       {judge.Interface{Owner: dead, Unlisted: "cilium"}, "does not list cilium"},
		"a file that is over an hour old": {
			judge.Interface{Owner: dead, Failed: true, FileSaved: saved.Add(-time.Hour)}, "over an hour old",
		},
	} {
		row.facts.Now, row.facts.Maker = noon(), "the VPC CNI"
		t.Run(name, func(t *testing.T) { check(t, row.facts.Verdict(), row.want) })
	}
}

func TestANodeIsReportedOnlyOnceItsMachineIsGone(t *testing.T) {
	for fate, want := range map[judge.Fate]string{0: "fine", judge.Exists: "fine", judge.Unlisted: "still registered",
		judge.Dead: "still registered"} {
		check(t, judge.Node{Name: "node-0", Machine: owner(fate)}.Verdict(), want)
	}
}
