package engine

import (
	"fmt"
	"slices"
	"strings"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

// An all-clear is a claim too. This file has the report name all that a run met and did not judge.

// notJudged is a thing that a rule has passed over. kind is as in PassOver.
type notJudged struct{ id, rule, kind, name string }

// PassOver says that the running rule cannot judge a thing, and that no later run would know more.
// kind describes all such things, as in "targets outside their VPC's subnets".
func (p *Pass) PassOver(t Thing, kind string) {
	if !p.Recheck && (p.Sweep || p.Asked(t.Resource, t.Item)) {
		p.run.notJudged = append(p.run.notJudged, notJudged{p.ID(t), p.rule, kind, text.Title(t.Name, t.Item)})
	}
}

// NoteUnread adds a remark about something that the run has left out, so that the report is no all-clear.
func (p *Pass) NoteUnread(note string) { p.run.noteUnread(note) }

func (p *placeRun) noteUnread(note string) { p.notes, p.partial = append(p.notes, note), true }

// dropJudgedElsewhere is for what several places meet, such as a Node or a DNS zone, and only one of them can judge.
func dropJudgedElsewhere(places []*placeRun) {
	passedOver := map[string]bool{}
	for _, p := range places {
		for _, n := range p.notJudged {
			passedOver[n.id] = true
		}
	}
	for _, p := range lists.Where(places, func(p *placeRun) bool { return p.firstPass != nil }) {
		own := lists.Set(p.notJudged, func(n notJudged) string { return n.id })
		for _, id := range p.firstPass.idsJudged() {
			if !own[id] {
				delete(passedOver, id)
			}
		}
	}
	for _, p := range places {
		p.notJudged = slices.DeleteFunc(p.notJudged, func(n notJudged) bool { return !passedOver[n.id] })
	}
}

// notesOn gives one note for each kind of thing, however many places have met it.
func notesOn(all []notJudged) []string {
	return lists.Map(lists.GroupBy(lists.Distinct(all), func(n notJudged) string { return n.rule + n.kind }),
		func(same []notJudged) string {
			names := lists.Map(same, func(n notJudged) string { return n.name })
			return fmt.Sprintf("%s did not judge %s (%d): %s", same[0].rule, same[0].kind, len(same), text.List(names))
		})
}

// noteWhatIsLeftOut names what the rules did not judge, and counts the findings that the run does not show.
func (r *Report) noteWhatIsLeftOut(places []*placeRun) {
	notes := notesOn(lists.FlatMap(places, func(p *placeRun) []notJudged { return p.notJudged }))
	ignored, ignoredInState, unasked := 0, 0, 0
	for _, p := range lists.Where(places, func(p *placeRun) bool { return p.firstPass != nil }) {
		for _, f := range p.firstPass.findings {
			switch {
			case slices.Contains(p.Config.Ignore, f.ID):
				ignored++
			case p.ignores(f.ID):
				ignoredInState++
			case p.work.Sweep && p.findings[f.ID] == nil && !p.request.asksFor(f.ID):
				unasked++
			}
		}
	}
	if ignored > 0 {
		notes = append(notes, "the configuration's ignore hides "+text.Count(ignored, "finding"))
	}
	if ignoredInState > 0 {
		notes = append(notes, "janitor ignore hides "+text.Count(ignoredInState, "finding")+", which janitor status --all lists")
	}
	if at := slices.IndexFunc(places, func(p *placeRun) bool { return p.work.Sweep }); at >= 0 {
		notes = append(notes, excludedNotes(places[at].Config.Exclude, places[at].request.Rules)...)
	}
	if unasked > 0 {
		notes = append(notes, "--only leaves out "+text.Count(unasked, "other finding"))
	}
	r.Notes = append(r.Notes, notes...)
	r.Partial = len(notes) > 0 || slices.ContainsFunc(places, func(p *placeRun) bool { return p.partial })
}

// excludedNotes names the excluded rules, but for those that the run asks for by name.
func excludedNotes(excluded, asked []string) []string {
	if excluded = lists.Where(excluded, func(rule string) bool { return !slices.Contains(asked, rule) }); len(excluded) == 0 {
		return nil
	}
	return []string{"the configuration's exclude leaves out " + strings.Join(excluded, ", ")}
}
