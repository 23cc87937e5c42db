package judge_test

import (
	"testing"

	"cloudjanitor/shared/judge"
)

func TestATagProtectsHoweverItsEntryIsSpelled(t *testing.T) {
	for _, entry := range []string{
		"Team", "team=platform", "Team = Platform", "Team:Platform", "Team: Platform", "Team Platform",
		`Team="Platform"`, "Team=“Platform”",
		"Team==Platform", "Team=>Platform", "Team=*", "Team=", "Team=Plat*", "tag:Team=Platform", "Key=Team,Value=Platform",
		"Name=tag:Team,Values=Search,Platform", "Env=prod,Team=Platform", "Env=prod Team=Platform", `{"Team":"Platform"}`, "\u200bTeam",
	} {
		tag := judge.ReadProtectingTag(entry)
		if !tag.Protects("Team", "Platform") || tag.Protects("Owner", "Platform") {
			t.Errorf("%q protects Team: %t, and Owner: %t", entry, tag.Protects("Team", "Platform"), tag.Protects("Owner", "Platform"))
		}
	}
}

func TestAnEntryProtectsTheKeyThatItSpellsAndNoOtherValue(t *testing.T) {
	for _, c := range []struct {
		entry, key, value string
		protects          bool
	}{
		{"aws:cloudformation:stack-name", "aws:cloudformation:stack-name", "web", true},
		{"aws:cloudformation:stack-name=web", "aws:cloudformation:stack-name", "db", false},
		{"Cost Center=a,b", "Cost Center", "a,b", true},
		{"a=b=c", "a=b", "c", true},
		{"Team=Platform", "Team", "Search", false},
		{"Team:Platform", "Team", "Search", false},
	} {
		if judge.ReadProtectingTag(c.entry).Protects(c.key, c.value) != c.protects {
			t.Errorf("not so: %+v", c)
		}
	}
}
