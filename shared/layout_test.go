package shared_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/ledger"
)

const (
	module    = "cloudjanitor/"
	shared    = module + "shared/"
	awsSDK    = "github.com/aws/aws-sdk-go-v2"
	azureSDK  = "github.com/Azure"
	simulator = shared + "sim"
)

type goPackage struct {
	ImportPath string
	Deps       []string
}

// packages lists the module's packages with all that each links, tests and their helper packages apart.
func packages(t *testing.T) []goPackage {
	t.Helper()
	// go test caches a result until a file that the test itself looked at changes, and does not see what go list reads.
	for _, dir := range []string{"../cmd", "../functions", "."} {
		if err := filepath.WalkDir(dir, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-json=ImportPath,Deps", module+"...")
	list.Stderr = t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	var all []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(p.ImportPath, "test") {
			all = append(all, p)
		}
	}
	return all
}

func under(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

func TestImportsKeepToTheLayout(t *testing.T) {
	all := packages(t)
	for _, rule := range []struct {
		promise     string
		from, never []string
	}{
		{
			"the core knows no cloud",
			[]string{
				shared + "engine", shared + "entries", shared + "ledger", shared + "explain", shared + "worker", shared + "notify",
				shared + "event", shared + "config", shared + "report",
			},
			[]string{awsSDK, azureSDK, "k8s.io", shared + "aws", shared + "azure", shared + "kube", simulator},
		},
		{
			"what the engine stands on does not know it",
			[]string{
				shared + "journal", shared + "plan", shared + "ledger", shared + "event", shared + "config",
				shared + "state", shared + "kube",
			},
			[]string{shared + "engine", shared + "aws", shared + "azure"},
		},
		{
			"the engine and the clouds do not know their callers",
			[]string{shared + "engine", shared + "aws", shared + "azure"},
			[]string{shared + "worker", shared + "doctor", shared + "demo", simulator},
		},
		{
			"the judges and the catalogue read nothing",
			[]string{shared + "judge", shared + "catalog"},
			[]string{
				awsSDK, azureSDK, shared + "clock", shared + "state", shared + "engine", shared + "textio",
				"net/http", "log/slog", "compress",
			},
		},
		{"the engine does not know its entries", []string{shared + "engine"}, []string{shared + "entries"}},
		{
			"plumbing knows nothing of the product", []string{shared + "internal"}, []string{
				shared + "engine", shared + "ledger", shared + "journal",
			},
		},
		{"the tests' assertions link no SDK", []string{simulator + "/expect"}, []string{awsSDK, azureSDK, "k8s.io"}},
		{"the cluster reader links no cloud SDK", []string{shared + "kube"}, []string{awsSDK, azureSDK}},
		{
			"the Lambda links neither Azure nor the simulator", []string{module + "functions/aws"},
			[]string{azureSDK, shared + "azure", simulator},
		},
		{
			"the Azure handler links neither AWS nor the simulator", []string{module + "functions/azure"},
			[]string{awsSDK, shared + "aws", simulator},
		},
		{"nothing imports an entry point", []string{module + "shared"}, []string{module + "cmd", module + "functions"}},
		{
			"nothing links every Kubernetes API type",
			[]string{module + "shared", module + "cmd", module + "functions"},
			[]string{"k8s.io/client-go/kubernetes", "k8s.io/client-go/discovery"},
		},
	} {
		t.Run(rule.promise, func(t *testing.T) {
			for _, root := range rule.from {
				if !slices.ContainsFunc(all, func(p goPackage) bool { return under(p.ImportPath, root) }) {
					t.Errorf("there is no package %s", root)
				}
			}
			for _, p := range all {
				i := slices.IndexFunc(p.Deps, func(dep string) bool { return under(dep, rule.never...) })
				if i >= 0 && under(p.ImportPath, rule.from...) {
					t.Errorf("%s links %s", p.ImportPath, p.Deps[i])
				}
			}
		})
	}
}

// linesOfTheClouds returns the lines of their source files that match, each with its place.
func linesOfTheClouds(t *testing.T, pattern string) (found []string) {
	t.Helper()
	aws, _ := filepath.Glob("aws/*.go") // the patterns are valid
	azure, _ := filepath.Glob("azure/*.go")
	if len(aws) == 0 || len(azure) == 0 {
		t.Fatal("the clouds have moved")
	}
	matcher := regexp.MustCompile(pattern)
	for _, file := range slices.DeleteFunc(append(aws, azure...), func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for n, line := range strings.Split(string(source), "\n") {
			if matcher.MatchString(line) {
				found = append(found, fmt.Sprintf("%s:%d: %s", file, n+1, strings.TrimSpace(line)))
			}
		}
	}
	return found
}

func TestOnlyPackageEntriesTellsTheLedgerOfContainersHoldersAndSweeps(t *testing.T) {
	recorders := []string{
		"Observe", "ObserveListings", "Checked", "SetZoneNotes", "NoteRegistrations",
		"SawHeld", "SawFree", "SawUnowned", "PassOn", "HandOver", "FreeElsewhere",
		"BeginSweep", "SuspendSweep", "FinishSweep", "EndSweep", "PlanSkips",
	}
	for _, name := range recorders {
		if _, exists := reflect.TypeFor[*ledger.Ledger]().MethodByName(name); !exists {
			t.Errorf("the ledger has no method %s", name)
		}
	}
	for _, line := range linesOfTheClouds(t, `\.(HeldElsewhere|`+strings.Join(recorders, "|")+`)\(`) {
		t.Error(line)
	}
}

func TestFewLinesOfTheCloudsAskWhatKindOfRunItIs(t *testing.T) {
	if lines := linesOfTheClouds(t, `pass\.(Sweep|Recheck|Resume|ReuseEarlierReads)\b`); len(lines) > 30 {
		t.Errorf("%d do:\n%s", len(lines), strings.Join(lines, "\n"))
	}
}
