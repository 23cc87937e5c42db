package azuretest

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
	"cloudjanitor/shared/worker"
)

// sweepLog returns a line of each kind that a sweep with a finding logs, by its msg.
func sweepLog(t *testing.T) map[string]map[string]json.RawMessage {
	s := stage.New().OnAzure()
	scenes()["empty-pools"](s)
	var log bytes.Buffer
	w := worker.Worker{Engine: s.Engine(), Log: slog.New(slog.NewJSONHandler(&log, nil))}
	w.Handle(t.Context(), time.Time{}, []byte(read(t, root, "events/azure-functions-timer.json")))
	lines := map[string]map[string]json.RawMessage{}
	for text := range strings.Lines(log.String()) {
		line := decode[map[string]json.RawMessage](t, text)
		lines[decode[string](t, string(line["msg"]))] = line
	}
	return lines
}

func queries(t *testing.T) map[string]string {
	byName := map[string]string{}
	for _, alert := range decode[[]struct {
		Name  string
		Query []string
	}](t, module(t, "alerts.json")) {
		byName[alert.Name] = strings.Join(alert.Query, " | ")
	}
	return byName
}

func TestAlertsReadOnlyFieldsThatTheHandlerLogs(t *testing.T) {
	lines, all := sweepLog(t), queries(t)
	// This one reads the host's own line.
	delete(all, "poison")
	same(t, "alerts.json", slices.Collect(maps.Keys(all)), []string{"unfinished", "sweep-stopped", "over-budget", "removed", "new-finding"})
	for name, query := range all {
		line := lines[strings.Join(captures(`line\.msg == '(\w+)'`, query), " and ")]
		if unknown := without(captures(`line\.(\w+)`, query), slices.Collect(maps.Keys(line))); line == nil || len(unknown) > 0 {
			t.Errorf("the alert %s reads %v, which no such line has", name, unknown)
		}
	}
}

func TestTheSweepAlertNamesSubscriptionsAsTheLogDoes(t *testing.T) {
	prefixes := captures(`map\(subscriptions, id => '([^']*)\$\{id\}'\)`, module(t, "monitoring.bicep"))
	if got := string(sweepLog(t)["run"]["swept"]); len(prefixes) != 1 || got != encode([]string{prefixes[0] + sim.Subscription}) {
		t.Errorf("the log says %s, and the alert expects the prefix %q", got, prefixes)
	}
}

func TestTheTemplateTheTriggerAndThePoisonAlertNameOneQueue(t *testing.T) {
	trigger := captures(`"queueName": "(.+)"`, read(t, root, "functions/azure/Events/function.json"))
	made := captures(`var queueName = '(.+)'`, module(t, "names.bicep"))
	watched := captures(`'(\w+)-poison'`, queries(t)["poison"])
	if len(made) != 1 || !slices.Equal(made, trigger) || !slices.Equal(made, watched) {
		t.Errorf("the template makes %v, the trigger reads %v and the alert watches %v", made, trigger, watched)
	}
}
