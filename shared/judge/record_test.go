package judge_test

import (
	"net/netip"
	"testing"

	"cloudjanitor/shared/judge"
)

func TestAValueGoesOnlyWithADeadOwnerFromAListedZoneWhereNothingElseKeepsIt(t *testing.T) {
	dead := judge.Address{Owner: owner(judge.Dead)}
	for name, row := range map[string]struct {
		facts judge.Value
		want  string
	}{
		"the owner is dead":      {judge.Value{Address: dead, Listed: true}, "direct"},
		"the owner is unlisted":  {judge.Value{Address: judge.Address{Owner: owner(judge.Unlisted)}, Listed: true}, "remove"},
		"the zone is not listed": {judge.Value{Address: dead}, "dns.zones does not list"},
		"it is the last value":   {judge.Value{Address: dead, Listed: true, Last: true}, "last value"},
		"something else keeps it": {
			judge.Value{Address: dead, Listed: true, KeptBy: judge.Obstacle{Why: "it has a health check", Advice: "Look."}}, "health check",
		},
		"the address is reused": {
			judge.Value{Address: judge.Address{Owner: dead.Owner, Holder: judge.HolderFacts{Label: "i-2"}}}, "reused by i-2",
		},
		"a linked network is unreadable": {
			judge.Value{Address: judge.Address{Owner: dead.Owner, Doubt: judge.Obstacle{Why: "a VPC", Advice: "Look."}}, Listed: true},
			"cannot be known",
		},
		"no owner, in an unlisted zone":  {judge.Value{}, "fine"},
		"no owner, and asked for":        {judge.Value{Address: judge.Address{OnRequest: true}, Listed: true}, "remove"},
		"asked for, in an unlisted zone": {judge.Value{Address: judge.Address{OnRequest: true}}, "dns.zones does not list"},
		"asked for, and the last value":  {judge.Value{Address: judge.Address{OnRequest: true}, Listed: true, Last: true}, "last value"},
		"no owner, whatever is set": {
			judge.Value{Address: judge.Address{RemoveUnattributed: true}, Listed: true}, "no dead machine is known",
		},
	} {
		row.facts.IP = netip.MustParseAddr("10.0.1.5")
		t.Run(name, func(t *testing.T) { check(t, row.facts.Verdict(), row.want) })
	}
}

func TestAPublicNameIsOpenToTakeoverOnlyOnAnAddressThatWasGivenBack(t *testing.T) {
	ip := netip.MustParseAddr("203.0.113.7")
	check(t, judge.PublicValue{IP: ip, Owner: owner(judge.Dead)}.Verdict(), "open to takeover")
	check(t, judge.PublicValue{IP: ip, Owner: owner(judge.Exists)}.Verdict(), "open to takeover")
	check(t, judge.PublicValue{IP: ip, Owner: owner(judge.Dead), Ours: true}.Verdict(), "fine")
	check(t, judge.PublicValue{IP: ip}.Verdict(), "fine")
}

func TestAGatewayBackendIsOnlyEverReported(t *testing.T) {
	for fate, want := range map[judge.Fate]string{0: "fine", judge.Exists: "fine", judge.Dead: "does not edit gateways"} {
		check(t, judge.GatewayMember{Address: judge.Address{IP: netip.MustParseAddr("10.0.1.5"), Owner: owner(fate)},
			Advice: "Edit it."}.Verdict(), want)
	}
}
