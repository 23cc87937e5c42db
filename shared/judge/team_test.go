package judge_test

import (
	"testing"

	"cloudjanitor/shared/judge"
)

func TestTheFirstTeamTagThatAThingHasNamesItsTeam(t *testing.T) {
	for _, c := range []struct {
		name string
		tags map[string]string
		want string
	}{
		{"no tags", nil, ""},
		{"another letter case", map[string]string{"TEAM": "search"}, "search"},
		{"the second key", map[string]string{"Owner": "payments", "teams": "other"}, "payments"},
		{"both keys", map[string]string{"owner": "payments", "Team": "search"}, "search"},
		{"a blank value", map[string]string{"team": " ", "owner": " payments "}, "payments"},
		{"two spellings", map[string]string{"Team": "b", "team": "a", "TEAM": "c"}, "a"},
	} {
		if got := judge.TeamOf([]string{"team", "owner"}, c.tags); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
