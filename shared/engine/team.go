package engine

import (
	"cmp"

	"cloudjanitor/shared/judge"
)

// TeamOf returns the team that the first of some things' tags to name one does.
func (p *Pass) TeamOf(tags ...map[string]string) (team string) {
	for _, ofThing := range tags {
		team = cmp.Or(team, judge.TeamOf(p.Config.TeamTags, ofThing))
	}
	return team
}

// TeamOfMachine goes by the records that the pass has loaded.
func (p *Pass) TeamOfMachine(id string) string {
	if m := p.Ledger.Machine(id); m != nil {
		return m.Team
	}
	return ""
}
