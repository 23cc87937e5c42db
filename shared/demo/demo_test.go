package demo_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/demo"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim/expect"
)

func TestEachIncidentEndsAsItsStorySaysAndSparesALookAlike(t *testing.T) {
	want := map[string][]string{
		"dead-master":              {"removed dead-targets", "removed dead-targets", "removed dead-targets"},
		"recovery-drill":           {"removed dead-targets"},
		"first-clean":              {"removed dead-targets", "removed dead-targets"},
		"stale-name":               {"removed stale-dns-records", "reported orphan-disks", "reported stale-dns-records"},
		"double-launch":            {"removed duplicate-instances"},
		"ghost-scale-set":          {"removed stale-pool-members", "reported empty-pools", "reported orphan-nodes"},
		"spot-in-availability-set": {"removed leaked-interfaces", "reported failed-operations"},
		"missing-routes":           {"reported failed-operations", "reported stale-routes"},
		"shared-network":           {"removed dead-targets", "removed stale-dns-records"},
		"central-ingress":          {"removed dead-targets"},
		"deleted-cluster":          {"reported deleted-clusters"},
	}
	stories, err := demo.Play()
	expect.Equal(t, "error", err, nil)
	expect.Equal(t, "stories", len(stories), len(want))
	for _, story := range stories {
		var got []string
		for _, f := range story.Findings {
			got = append(got, string(f.Outcome)+" "+f.Rule)
		}
		expect.Equal(t, story.Name, append(got, story.Errors...), want[story.Name])
		expect.Equal(t, story.Name+" changes the cloud", !slices.Equal(story.Before, story.After), strings.HasPrefix(got[0], "removed"))
		if len(story.Spared) == 0 || slices.ContainsFunc(story.Spared, func(f engine.Finding) bool { return f.Outcome == engine.Removed }) {
			t.Errorf("%s spared %+v", story.Name, story.Spared)
		}
	}
}

func TestTheReadmeShowsWhatTheDemoReallyPrints(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	shown := regexp.MustCompile("(?s)\\$ janitor demo (\\S+)\n(.*?)```").FindStringSubmatch(string(readme))
	if shown == nil {
		t.Fatal("the README shows no demo")
	}
	stories, err := demo.Play(shown[1])
	if err != nil {
		t.Fatal(err)
	}
	p := report.Page{Style: report.Style{Width: 80}}
	stories[0].Show(&p)
	expect.Equal(t, "the README", shown[2], p.String())
}
