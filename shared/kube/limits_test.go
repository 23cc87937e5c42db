package kube_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/sim"
)

func numbered(format string, count int) string {
	var all strings.Builder
	for n := range count {
		fmt.Fprintf(&all, format, n)
	}
	return all.String()
}

func TestAFileThatCouldFillTheMemoryIsRefusedWithTheCause(t *testing.T) {
	const (
		list    = `{"kind":"MachineList","items":[`
		tiny    = `{"metadata":{"name":"a"}},`
		machine = "kind: Machine\nmetadata:\n  name: a\n"
		address = `{"type":"InternalIP","address":"::"},`
	)
	times, long := strings.Repeat, strings.Repeat("a", 1<<20)
	for name, c := range map[string]struct{ content, cause string }{
		"empty items":          {list + times("{},", 2e6), "item 1 has no metadata.name"},
		"tiny items":           {list + times(tiny, 200_001), "limit of 200000 items"},
		"items over documents": {times(list+times(tiny, 999)+tiny[:len(tiny)-1]+"]}", 201), "limit of 200000 items"},
		"conditions of an item": {
			list + `{"status":{"conditions":[` + times("{},", 2e6), "item at byte 31 is larger than the limit of 4 MiB",
		},
		"labels over members": {
			"{" + numbered(`"metadata":{"labels":{"%d":"`+long+`"}},`, 5), "item at byte 0 is larger than the limit of 4 MiB",
		},
		"addresses": {
			list + times(`{"metadata":{"name":"a"},"status":{"addresses":[`+times(address, 1e5)+`{}]}},`, 5),
			"limit of 400000 internal addresses",
		},
		"deep JSON":           {list + times("[", 1e5), "max depth"},
		"empty YAML items":    {"items:\n" + times("- {}\n", 1e6), "item 1 has no metadata.name"},
		"a YAML flow list":    {"items: [" + times("{},", 1e6), "has to be JSON"},
		"a long YAML item":    {machine + "status:\n  conditions:\n" + times("  -\n", 1e6), "has to be JSON"},
		"a long YAML line":    {machine + "note: " + times(long, 17), "has to be JSON"},
		"YAML comments":       {machine + times("#\n", 1e6), "has to be JSON"},
		"deep YAML":           {"items: " + times("[", 1e5), "max depth"},
		"a repeated YAML key": {machine + "  labels:\n" + times("    a: b\n", 50_000), `line 6: mapping key "a" already defined at line 5`},
		"aliases in an item":  {machine + "a: &a " + long + "\nb: [*a, *a, *a, *a]", "larger than the limit of 4 MiB"},
		"an alias of itself":  {"items:\n- &a {b: *a}\nkind: List", "item at line 2, with any aliases written out"},
		"aliases of a name": {
			"items:\n- &a {metadata: {name: " + long + "}}\n" + times("- *a\n", 70) + "kind: MachineList",
			"names and IDs are larger than the limit of 64 MiB",
		},
		"aliases of an item": {
			"items:\n- &a {metadata: {name: a}, b: " + long + "}\n" + times("- *a\n", 300) + "kind: MachineList", "limit of 256 MiB",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := kube.ParseSaved(strings.NewReader(c.content), noon())
			wantError(t, err, c.cause)
		})
	}
}

// longList has enough items to be parsed in several pieces, with text in each that looks like a place to cut.
func longList(indent string) string {
	item := "- metadata:\n    name: worker-%d\n    annotations:\n      script: |\n        items:\n        - a && b\n        ---\n\n# next\n"
	return "items:\n" + numbered(indent+strings.ReplaceAll(item, "\n ", "\n "+indent), 6000)
}

func TestALongYAMLListLosesNoItem(t *testing.T) {
	const end = "kind: MachineList\n"
	for name, content := range map[string]string{
		"as kubectl writes it": longList("") + end,
		"indented":             longList("  ") + end,
		"with the kind first":  end + longList(""),
		"with CRLF":            strings.ReplaceAll(longList("")+end, "\n", "\r\n"),
		"with another list":    longList("") + end + "other:\n" + strings.Repeat("- a\n", 30_000),
		"with an alias":        "first: &a {}\n" + longList("") + "  spec: *a\n" + end,
		"as documents":         numbered("%%YAML 1.1\n---\nkind: Machine\nmetadata: {name: worker-%d}\n...\n", 6000),
	} {
		t.Run(name, func(t *testing.T) {
			saved, err := kube.ParseSaved(strings.NewReader(content), noon())
			must(t, err)
			machines, err := kube.New(nil, kube.Sources{}, saved, newWorld().Clock).View().Machines(t.Context(), "any")
			must(t, err)
			if len(machines.Items) != 6000 {
				t.Fatalf("got %d machines", len(machines.Items))
			}
			for n, m := range machines.Items {
				if m.Name != fmt.Sprint("worker-", n) || m.Kind != "Machine" {
					t.Fatalf("item %d is %s", n, m)
				}
			}
		})
	}
}

func TestAFaultFarIntoAFileIsReportedWithItsPlace(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := io.WriteString(zipper, listJSON+strings.Repeat(strings.Repeat(" ", 1<<20)+nodeJSON, 6))
	must(t, err)
	must(t, zipper.Close())
	for _, c := range []struct{ content, cause string }{
		{longList(""), "may be cut short"},
		{longList("") + "kind: MachineList\nmetadata: {continue: next}", "one page"},
		{longList("") + "- {}\nkind: MachineList", "item 6001 has no metadata.name"},
		{longList("") + "- spec: 3\nkind: MachineList", "line 54002: unexpected number `3`"},
		{`{"items": [x`, "after byte 11: invalid character 'x'"},
		{longList("") + "- a: @\nkind: MachineList", "line 54002: found character"},
		{"# a\n" + `{"items": [{"metadata": {"name": "a"}}, {"spec": 3}]}`, `unexpected number at byte 54, in "items.spec"`},
		{zipped.String()[:zipped.Len()-4], "gzip data is cut short"},
	} {
		_, err := kube.ParseSaved(strings.NewReader(c.content), noon())
		wantError(t, err, c.cause)
	}
}

// answering gives the same answer to every request.
type answering string

func (a answering) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(strings.NewReader(string(a))),
	}, nil
}

func TestALiveListThatCouldFillTheMemoryIsRefusedWithTheCause(t *testing.T) {
	const list = `{"kind":"NodeList","metadata":{"continue":"more"},"items":[`
	for cause, answer := range map[string]string{
		"limit of 200000 items": list + strings.Repeat("{},", 30_000) + "{}]}",
		"limit of 4 MiB":        list + `{"status":{"conditions":[` + strings.Repeat("{},", 2e6),
		"limit of 64 MiB":       list + strings.Repeat(" ", 64<<20),
	} {
		clusters := []config.Cluster{{ID: sim.ClusterID, Kubeconfig: "eks:prod"}}
		_, err := kube.New(clusters, kube.Sources{EKS: direct, Transport: answering(answer)}, nil,
			newWorld().Clock).View().Nodes(t.Context(), sim.ClusterID)
		wantError(t, err, cause)
	}
}
