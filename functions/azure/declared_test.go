package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// timeSpan is the host's HH:MM:SS.
type timeSpan time.Duration

func (s *timeSpan) UnmarshalText(text []byte) error {
	var h, m, sec time.Duration
	_, err := fmt.Sscanf(string(text), "%d:%d:%d", &h, &m, &sec)
	*s = timeSpan(h*time.Hour + m*time.Minute + sec*time.Second)
	return err
}

type hostJSON struct {
	FunctionTimeout timeSpan
	CustomHandler   struct {
		Description                                            struct{ DefaultExecutablePath string }
		EnableForwardingHTTPRequest, EnableProxyingHTTPRequest bool
	}
	Extensions struct {
		Queues struct {
			MessageEncoding   string
			MaxDequeueCount   int
			VisibilityTimeout timeSpan
		}
		EventHubs struct{ MaxEventBatchSize int }
	}
	Logging struct {
		LogLevel            map[string]string
		ApplicationInsights struct{ SamplingSettings struct{ IsEnabled *bool } }
	}
}

type functionJSON struct {
	Disabled bool
	Bindings []struct {
		Type, Direction, Name, AuthLevel, Route, Schedule string
		Methods                                           []string
	}
	Retry struct{ MaxRetryCount int }
}

func readHostJSON(t *testing.T) hostJSON {
	return decode[hostJSON](t, string(read(t, "../../host.json")))
}

func readFunctionJSON(t *testing.T, name string) functionJSON {
	return decode[functionJSON](t, string(read(t, name, "function.json")))
}

func TestHostJSONAgreesWithTheHandler(t *testing.T) {
	host := readHostJSON(t)
	sampling := host.Logging.ApplicationInsights.SamplingSettings.IsEnabled
	for promise, kept := range map[string]bool{
		"the deadline of a run is the host's":     time.Duration(host.FunctionTimeout) == functionTimeout,
		"only this spelling gets the execute bit": host.CustomHandler.Description.DefaultExecutablePath == "handler",
		"HTTP requests come in the envelope": !host.CustomHandler.EnableForwardingHTTPRequest &&
			!host.CustomHandler.EnableProxyingHTTPRequest,
		"messages are in the encoding that is sent":   host.Extensions.Queues.MessageEncoding == "base64",
		"the handler's lines reach the alerts":        host.Logging.LogLevel["Host.Function.Console"] == "Information",
		"the host's poison warning reaches its alert": host.Logging.LogLevel["default"] == "Warning",
		"no line is sampled away":                     sampling != nil && !*sampling,
	} {
		if !kept {
			t.Errorf("host.json breaks this: %s", promise)
		}
	}
}

func TestRetriesOutlastABusySpell(t *testing.T) {
	// A write to a pool can take minutes, and others can be queued behind it.
	const busySpell = 15 * time.Minute
	queues := readHostJSON(t).Extensions.Queues
	span := time.Duration(queues.MaxDequeueCount-1) * time.Duration(queues.VisibilityTimeout)
	if queues.MaxDequeueCount != 5 || span <= busySpell {
		t.Errorf("%d tries fall within %s", queues.MaxDequeueCount, span)
	}
}

func TestEachDeclaredFunctionIsServedUnderItsBindingsNames(t *testing.T) {
	files, _ := filepath.Glob("*/function.json")
	if len(files) != 5 {
		t.Fatalf("want five functions, found %v", files)
	}
	values := map[string][]byte{
		"queueTrigger": sample(t, "ignored/azure-eventgrid-vm-restarted.json"), "timerTrigger": []byte(`{"IsPastDue": false}`),
		"eventHubTrigger": encode(exported(1, 0)), "httpTrigger": []byte(`{"Method": "POST"}`),
	}
	for _, file := range files {
		name := filepath.Dir(file)
		bindings := readFunctionJSON(t, name).Bindings
		status, out := newApp(t).post(name, envelope(bindings[0].Name, values[bindings[0].Type]))
		if status != http.StatusOK || len(out.Outputs) != len(bindings)-1 {
			t.Errorf("%s answered %d with %v", name, status, out.Outputs)
		}
		for _, b := range bindings[1:] {
			if _, given := out.Outputs[b.Name]; !given || b.Direction != "out" {
				t.Errorf("%s gives no output %s", name, b.Name)
			}
		}
	}
}

func TestHTTPFunctionsNeedAKeyAndTakeOnlyTheirMethods(t *testing.T) {
	for name, methods := range map[string][]string{"Webhook": {"post", "options"}, "Backfill": {"post"}} {
		if in := readFunctionJSON(t, name).Bindings[0]; in.AuthLevel != "function" || in.Route != "" || !slices.Equal(in.Methods, methods) {
			t.Errorf("%s is declared as %+v", name, in)
		}
	}
}

func TestTheHubTriggerIsOffUntilPackagedOnAndNeverSkipsABatch(t *testing.T) {
	const forever = -1
	if f := readFunctionJSON(t, "ActivityLog"); !f.Disabled || f.Retry.MaxRetryCount != forever {
		t.Errorf("it is declared as %+v", f)
	}
}

func TestTheSweepRunsEveryHalfHour(t *testing.T) {
	if got := readFunctionJSON(t, "Sweep").Bindings[0].Schedule; got != "0 */30 * * * *" {
		t.Errorf("the schedule is %q", got)
	}
}
