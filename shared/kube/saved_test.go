package kube_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/sim"
)

const (
	machineJSON = `{"kind": "Machine", "metadata": {"name": "worker", "namespace": "machines", "labels": {"cluster.x-k8s.io/cluster-name": "prod-7xk2p"}},
	"spec": {"providerID": "aws:///us-east-2a/i-0abc"}}`
	nodeJSON = `{"kind": "Node", "metadata": {"name": "worker"}, "spec": {"providerID": "aws:///us-east-2a/i-0abc"},
	"status": {"conditions": [{"type": "DiskPressure", "status": "False"}, {"type": "Ready", "status": "True"}]}}`
	listJSON = `{"apiVersion": "v1", "items": [` + machineJSON + ",\n" + nodeJSON + `], "kind": "List"}`
	// kubectl sorts the keys, so the list's kind comes after its items.
	listYAML = `apiVersion: v1
items:
- kind: Machine
  metadata:
    labels:
      Team: a
      team: b
      machine.openshift.io/cluster-api-cluster: prod-7xk2p
    name: worker
    namespace: machines
  spec:
    providerID: aws:///us-east-2a/i-0abc
- kind: Node
  metadata:
    name: worker
  spec:
    providerID: aws:///us-east-2a/i-0abc
  status:
    conditions:
    - status: "True"
      type: Ready
kind: List`
)

// savedForms gives a text as editors and shells save it.
func savedForms(clean string) map[string]string {
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(clean) // the text is valid
		return encoded
	}
	return map[string]string{
		"clean": clean, "byte-order mark": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"),
		"comments": "# saved on Monday\n\n" + clean + "\n\n# end\n",
		"UTF-16LE": utf16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": utf16(unicode.BigEndian, unicode.UseBOM),
	}
}

func TestAMachinesFileReadsTheSameInEveryShapeAndEncoding(t *testing.T) {
	otherCase := strings.NewReplacer("providerID", "ProviderId", "items", "Items", "spec", "Spec", "List", "list", "True", "true", "Ready", "ready")
	for shape, clean := range map[string]string{
		"JSON": listJSON, "YAML": listYAML, "JSON in other case": otherCase.Replace(listJSON), "YAML in other case": otherCase.Replace(listYAML),
		"typed list":     `{"kind": "MachineList", "items": [` + strings.Replace(machineJSON, `"kind": "Machine",`, "", 1) + "]}\n" + nodeJSON,
		"JSON values":    machineJSON + "\n" + nodeJSON,
		"YAML documents": strings.ReplaceAll("---\n"+machineJSON+"\n---\n---\n"+nodeJSON, "\t", " "),
	} {
		for form, content := range savedForms(clean) {
			t.Run(shape+"/"+form, func(t *testing.T) {
				saved, err := kube.ReadSaved(write(t, content))
				must(t, err)
				w := newWorld()
				view := clustersOf(w, saved).View()
				machines, err := view.Machines(t.Context(), sim.ClusterID)
				must(t, err)
				nodes, err := view.Nodes(t.Context(), sim.ClusterID)
				must(t, err)
				const id = "aws:///us-east-2a/i-0abc"
				if !slices.Equal(machines.Items, []kube.Machine{{Kind: "Machine", Namespace: "machines", Name: "worker", Cluster: sim.ClusterID, ProviderID: id}}) ||
					!slices.Equal(nodes, []kube.Node{{Name: "worker", ProviderID: id, Ready: true}}) || len(w.Calls) > 0 {
					t.Errorf("got %+v and %+v, with %d calls", machines, nodes, len(w.Calls))
				}
			})
		}
	}
}

func TestAFileThatIsNotAWholeListOfMachinesIsRefusedWithTheCause(t *testing.T) {
	for content, cause := range map[string]string{
		"NAMESPACE   NAME     PHASE\nmachines    worker   Running\n": "kubectl's table",
		"NAME     PHASE\nworker   Running\n":                         "kubectl's table",
		"machine.machine.openshift.io/worker\n":                      "not a list of machines",
		"":                                                           "holds no machine",
		`{"kind": "List", "items": []}`:                              "holds no machine",
		nodeJSON:                                                     "holds no machine",
		`{"kind": "MachineSet", "metadata": {"name": "workers"}}`: `"MachineSet"`,
		`{"kind": "List", "items": [{"kind": "Machine"}]}`:        "item 1 has no metadata.name",
		`{"kind": "List", "items": 3}`:                            "items",
		listJSON[:len(listJSON)/2]:                                "cut short",
		strings.TrimSuffix(listYAML, "kind: List"):                "cut short",
		listYAML + "\nmetadata: {continue: next}":                 "one page",
	} {
		path := write(t, content)
		_, err := kube.ReadSaved(path)
		wantError(t, err, path, cause, "kubectl get machines -A -o json")
		if strings.Contains(err.Error(), "kube.") {
			t.Errorf("the error names a Go type: %v", err)
		}
	}
}

func TestAListCutAtAnyByteIsRefused(t *testing.T) {
	path := write(t, "")
	for _, whole := range []string{listJSON, listYAML} {
		for n := range len(whole) {
			must(t, os.WriteFile(path, []byte(whole[:n]), 0o600))
			if _, err := kube.ReadSaved(path); err == nil {
				t.Fatalf("accepted %q", whole[:n])
			}
		}
	}
}

func TestAFileSpeaksOnlyForTheClustersThatItNames(t *testing.T) {
	for content, coversOthers := range map[string]bool{machineJSON: false, `{"kind": "Machine", "metadata": {"name": "unlabelled"}}`: true} {
		saved, err := kube.ReadSaved(write(t, content))
		must(t, err)
		if view := kube.New(nil, kube.Sources{}, saved, newWorld().Clock).View(); !view.Has("PROD-7XK2P") || view.Has("other") != coversOthers {
			t.Errorf("%s covers %v", content, view.IDs())
		}
	}
}

func TestAFileCannotSpeakWhenStaleOrOfALaterLaunch(t *testing.T) {
	path := write(t, listJSON)
	must(t, os.Chtimes(path, noon(), noon()))
	saved, err := kube.ReadSaved(path)
	must(t, err)
	machines, err := clustersOf(newWorld(), saved).View().Machines(t.Context(), sim.ClusterID)
	must(t, err)
	for _, c := range []struct {
		launched, now time.Duration
		want          string
	}{
		{-time.Minute, time.Hour, ""},
		{-time.Minute, time.Hour + time.Second, "over an hour old"},
		{-time.Hour, -10 * time.Minute, "in the future"},
		{time.Second, time.Minute, "launched after"},
	} {
		if got := machines.Doubt(noon().Add(c.launched), noon().Add(c.now)); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v: %q", c, got)
		}
	}
	if got := (kube.Machines{}).Doubt(noon(), noon()); got != "" {
		t.Errorf("a live read is doubted: %s", got)
	}
}
