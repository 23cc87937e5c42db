package export_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/report/export"
	"cloudjanitor/shared/sim/expect"
)

// hostile would act in a page that took it for markup, in an element, an attribute or a script.
const hostile = `"><img src=x onerror="window.hit=1"></script><script>window.hit=1</script>`

// estate has n findings in 40 accounts. The last is the dearest and the newest, and all of its text is hostile.
func estate(n int) export.Page {
	at := time.Date(2026, time.March, 30, 0, 0, 0, 0, time.UTC)
	p := export.Page{Source: "a scan", At: at, Report: engine.NewReport()}
	for i := range n {
		name := fmt.Sprintf("vol-%017x", i)
		command := "aws ec2 delete-volume --region us-east-2 --volume-id " + name
		p.Findings = append(p.Findings, engine.Finding{
			ID: fmt.Sprintf("%012x", i), Rule: []string{"orphan-disks", "idle-addresses"}[i%2], Outcome: engine.Reported, Name: name,
			Place: fmt.Sprintf("aws/%012d/us-east-2", i%40), AccountName: fmt.Sprint("account-", i%40), Team: fmt.Sprint("team-", i%10),
			Resource: "arn:aws:ec2:us-east-2:111122223333:volume/" + name, MonthlyCost: float64(i + 1),
			Since: at.Add(time.Duration(i-n) * time.Hour), Reason: "the volume is attached to nothing",
			Evidence: []string{"it was last seen on " + name + "'s machine"},
			Advice:   "If it is not wanted, run: " + command, Command: command,
		})
	}
	last := &p.Findings[n-1]
	last.Name, last.Team, last.AccountName, last.Reason, last.ManagedBy = hostile, hostile, hostile, hostile, hostile
	last.Evidence, last.Advice, last.Command = []string{hostile}, hostile+" echo "+hostile, "echo "+hostile
	p.Errors, p.Notes, p.Ignores = []string{hostile}, []string{hostile}, []engine.Ignore{{What: hostile, By: hostile, Reason: hostile}}
	p.Removals = engine.RecentRemovals{Total: 1, Latest: []journal.Entry{{Name: hostile, Team: hostile, AccountName: hostile}}}
	return p
}

func table(t *testing.T, findings ...engine.Finding) (rows []map[string]string) {
	t.Helper()
	var out bytes.Buffer
	expect.Equal(t, "error", export.CSV(&out, findings), nil)
	all, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(out.String(), "\ufeff"))).ReadAll()
	expect.Equal(t, "error", err, nil)
	for _, cells := range all[1:] {
		row := map[string]string{}
		for i, name := range all[0] {
			row[name] = cells[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestNoCellIsAFormulaAndOtherTextIsUnchanged(t *testing.T) {
	for given, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "\t=1": `'\t=1`, "\r=1": `'\r=1`,
		"＝1": "'＝1", "a;=1+1": "a;'=1+1", "a\n=1": `a\n=1`, `a, "b"; c-d`: `a, "b"; c-d`, "équipe 検索": "équipe 検索",
	} {
		expect.Equal(t, given, table(t, engine.Finding{Team: given})[0]["team"], want)
	}
}

func TestTheTableHasEveryFieldOfTheJSONUnderItsName(t *testing.T) {
	f := estate(1).Findings[0]
	f.Account, f.Machine, f.Action, f.Reversible, f.Due = "444455556666", "i-1", "delete", new(false), f.Since
	encoded, err := json.Marshal(f)
	expect.Equal(t, "error", err, nil)
	var fields map[string]json.RawMessage
	expect.Equal(t, "error", json.Unmarshal(encoded, &fields), nil)
	expect.Equal(t, "the columns", slices.Sorted(maps.Keys(table(t, f)[0])), slices.Sorted(maps.Keys(fields)))
}

func TestAPageWithNoFindingsIsAnAllClearOnlyIfAllWasRead(t *testing.T) {
	read := []engine.Scanned{{Place: "aws/111122223333/us-east-2"}}
	for want, r := range map[string]engine.Report{
		"Nothing stale was found": {Scanned: read}, "Nothing was read": {},
		"This report is incomplete": {Scanned: read, Errors: []string{"x"}},
	} {
		var out strings.Builder
		expect.Equal(t, "error", export.HTML(&out, export.Page{Report: r}), nil)
		expect.Mentions(t, out.String(), want)
	}
}

func BenchmarkExport(b *testing.B) {
	for _, n := range []int{500, 5000} {
		page := estate(n)
		for name, write := range map[string]func() error{
			"html": func() error { return export.HTML(io.Discard, page) },
			"csv":  func() error { return export.CSV(io.Discard, page.Findings) },
		} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					expect.Equal(b, "error", write(), nil)
				}
			})
		}
	}
}
