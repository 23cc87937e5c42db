package event

import (
	"bytes"
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const (
	samples      = "../../events"
	account      = "111122223333"
	region       = "us-east-2"
	instance     = "i-0a1b2c3d4e5f60001"
	subscription = "00000000-0000-0000-0000-000000000000"
	providers    = "/subscriptions/" + subscription + "/resourceGroups/prod-nodes/providers/"
	scaleSet     = providers + "Microsoft.Compute/virtualMachineScaleSets/workers"
	vm           = providers + "Microsoft.Compute/virtualMachines/worker-1"
)

func sampleTime() time.Time { return time.Date(2026, 3, 4, 10, 15, 0, 0, time.UTC) }

func awsSignal(kind Kind) Signal {
	return Signal{Cloud: AWS, Kind: kind, Resource: instance, Account: account, Region: region, Time: sampleTime()}
}

func azureSignal(kind Kind, resource string) Signal {
	return Signal{Cloud: Azure, Kind: kind, Resource: resource, Account: subscription, Time: sampleTime()}
}

// sample gives a file of events/ on one line, after replacing each old text with its new one.
func sample(t testing.TB, name string, oldNew ...string) string {
	t.Helper()
	pretty, err := os.ReadFile(filepath.Join(samples, name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, pretty); err != nil {
		t.Fatal(err)
	}
	s := compact.String()
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(s, oldNew[i]) {
			t.Fatalf("%s has no %s", name, oldNew[i])
		}
		s = strings.ReplaceAll(s, oldNew[i], oldNew[i+1])
	}
	return s
}

func quoted(s string) string {
	raw, _ := json.Marshal(s)
	return string(raw)
}

func indented(s string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(s), "", "  ")
	return out.String()
}

func diff(want, got any) string {
	return cmp.Diff(want, got, cmpopts.EquateComparable(netip.Prefix{}, netip.Addr{}), cmpopts.EquateEmpty(),
		cmpopts.IgnoreFields(Launch{}, "Tags"))
}

func decodeText(s string) Decoded { return Decode(strings.NewReader(s)) }

func wantSignals(t *testing.T, d Decoded, want ...Signal) {
	t.Helper()
	if err := d.Err(); err != nil {
		t.Error(err)
	}
	if changes := diff(want, d.Signals); changes != "" {
		t.Errorf("signals (-want +got):\n%s", changes)
	}
}

func wantProblem(t *testing.T, d Decoded, signals int, words string) {
	t.Helper()
	if len(d.Problems) != 1 || !strings.Contains(d.Err().Error(), words) || len(d.Signals) != signals {
		t.Errorf("got %d signals and %v; want %d and one problem with %q", len(d.Signals), d.Err(), signals, words)
	}
}
