package kube_test

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/sim"
)

const (
	machineJSON = `{"kind": "Machine", "metadata": {"name": "worker", "namespace": "machines",
		"labels": {"cluster.x-k8s.io/cluster-name": "prod-7xk2p"}},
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
	otherCase := strings.NewReplacer("providerID", "ProviderId", "items", "Items", "spec", "Spec", "List", "list", "True",
		"true", "Ready", "ready")
	for shape, clean := range map[string]string{
		"JSON": listJSON, "YAML": listYAML, "JSON in other case": otherCase.Replace(listJSON),
		"YAML in other case": otherCase.Replace(listYAML),
		"typed list": `{"kind": "MachineList", "items": [` +
			strings.Replace(machineJSON, `"kind": "Machine",`, "", 1) + "]}\n" + nodeJSON,
		"JSON values":    machineJSON + "\n" + nodeJSON,
		"YAML documents": strings.ReplaceAll("---\n"+machineJSON+"\n---\n---\n"+nodeJSON, "\t", " "),
	} {
		for form, content := range savedForms(clean) {
			t.Run(shape+"/"+form, func(t *testing.T) {
				saved, err := kube.ReadSaved(write(t, content))
				must(t, err)
				w := newWorld()
				view := kube.New([]config.Cluster{{ID: sim.ClusterID}}, kube.Sources{Transport: w}, saved, w.Clock).View()
				machines, err := view.Machines(t.Context(), sim.ClusterID)
				must(t, err)
				nodes, err := view.Nodes(t.Context(), sim.ClusterID)
				must(t, err)
				const id = "aws:///us-east-2a/i-0abc"
				if !slices.Equal(machines.Items, []kube.Machine{{Kind: "Machine", Namespace: "machines", Name: "worker",
					Cluster: sim.ClusterID, ProviderID: id, FromFile: true}}) ||
					!reflect.DeepEqual(nodes, []kube.Node{{Name: "worker", ProviderID: id, Ready: true}}) || len(w.Calls) > 0 {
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
	for content, coversOthers := range map[string]bool{machineJSON: false,
		`{"kind": "Machine", "metadata": {"name": "unlabelled"}}`: true} {
		saved, err := kube.ReadSaved(write(t, content))
		must(t, err)
		view := kube.New(nil, kube.Sources{}, saved, newWorld().Clock).View()
		if !view.Has("PROD-7XK2P") || view.Has("other") != coversOthers {
			t.Errorf("%s covers %v", content, view.IDs())
		}
	}
}

func TestAFileAddsToALiveClusterAndStandsInOnlyWhereItMay(t *testing.T) {
	const inFile, live = "i-0f11e", "i-0abc"
	withNodes := strings.ReplaceAll(listJSON, live, inFile)
	withoutNodes := strings.ReplaceAll(machineJSON, live, inFile)
	for name, c := range map[string]struct {
		file, kubeconfig string
		down             bool
		// want is the instances that are claimed, and then those that are Nodes.
		want     string
		standsIn bool
	}{
		"beside a live cluster":            {withNodes, "eks:prod", false, "i-0abc i-0f11e; i-0abc i-0f11e", false},
		"without Nodes, it hides none":     {withoutNodes, "eks:prod", false, "i-0abc i-0f11e; i-0abc", false},
		"for a cluster with no kubeconfig": {withoutNodes, "", false, "i-0f11e; ", true},
		"with Nodes, for one that is down": {withNodes, "eks:prod", true, "i-0f11e; i-0f11e", true},
		"without Nodes, not for that one":  {withoutNodes, "eks:prod", true, "an error", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			if c.down {
				w.Fail(t, "", 0, sim.Fault{Cut: true})
			}
			path := write(t, c.file)
			must(t, os.Chtimes(path, noon(), noon()))
			saved, err := kube.ReadSaved(path)
			must(t, err)
			clusters := []config.Cluster{{ID: sim.ClusterID, Kubeconfig: c.kubeconfig}}
			census, err := kube.New(clusters, kube.Sources{EKS: direct, Transport: w}, saved, w.Clock).View().Census(t.Context())
			nodes := slices.DeleteFunc([]string{live, inFile}, func(id string) bool {
				_, found := census.Node(id, nil)
				return !found
			})
			got := strings.Join(slices.Sorted(maps.Keys(census.Claims)), " ") + "; " + strings.Join(nodes, " ")
			if err != nil {
				got = "an error"
			} else if !census.FileSaved.Equal(noon()) {
				t.Errorf("the file is dated %s", census.FileSaved)
			}
			if got != c.want || census.FileStandsIn != c.standsIn {
				t.Errorf("got %q, standing in: %t (%v)", got, census.FileStandsIn, err)
			}
		})
	}
}
