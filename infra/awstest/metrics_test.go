package awstest

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// emitted reads a log as CloudWatch does.
// It gives the sum of each metric, named as a dashboard names it, and the fields of the other lines.
func emitted(t *testing.T, log []byte) (sums map[string]int, fields map[string]bool) {
	sums, fields = map[string]int{}, map[string]bool{}
	for line := range bytes.Lines(log) {
		var members map[string]json.RawMessage
		must(t, json.Unmarshal(line, &members))
		if members["_aws"] == nil {
			for name := range members {
				fields[name] = true
			}
			continue
		}
		var embedded struct {
			Timestamp         int64
			CloudWatchMetrics []struct {
				Namespace  string
				Dimensions [][]string
				Metrics    []struct{ Name string }
			}
		}
		if must(t, json.Unmarshal(members["_aws"], &embedded)); embedded.Timestamp < 1e12 {
			t.Errorf("the time %d is not in milliseconds", embedded.Timestamp)
		}
		for _, d := range embedded.CloudWatchMetrics {
			for _, metric := range d.Metrics {
				var dimension string
				var value int
				must(t, json.Unmarshal(members[d.Dimensions[0][0]], &dimension))
				must(t, json.Unmarshal(members[metric.Name], &value))
				sums[strings.Join(slices.Concat([]string{d.Namespace, metric.Name}, d.Dimensions[0], []string{dimension}), " ")] += value
			}
		}
	}
	return sums, fields
}

func TestTheAlarmsAndTheDashboardNameWhatTheCodeEmits(t *testing.T) {
	s := deploy(t, janitorTemplate, parameters{"EnforceDeadTargets": "true"})
	l := s.lambda()
	exercise(t, l, l.AWS)
	_, _ = l.Invoke([]byte("an error for the log"))
	sums, fields := emitted(t, l.Log.Bytes())
	if sums["CloudJanitor Removed Stack janitor"] != 1 || sums["CloudJanitor Sweeps Stack janitor"] != 3 {
		t.Errorf("after one removal and three sweeps: %v", sums)
	}

	var alarmed []string
	for _, name := range s.named("AWS::CloudWatch::Alarm") {
		alarm := properties[struct {
			Namespace, MetricName, TreatMissingData string
			Dimensions                              []struct{ Name, Value string }
			AlarmActions, OKActions                 []string
		}](s, name)
		metric := strings.Join([]string{alarm.Namespace, alarm.MetricName, alarm.Dimensions[0].Name, alarm.Dimensions[0].Value}, " ")
		if _, emits := sums[metric]; !emits && !strings.HasPrefix(metric, "AWS/") {
			t.Errorf("%s watches %s, which nothing emits", name, metric)
		}
		if !slices.Contains(alarm.AlarmActions, s.attribute("Topic")) || !slices.Equal(alarm.OKActions, alarm.AlarmActions) ||
			(alarm.TreatMissingData == "breaching") != (alarm.MetricName == "Sweeps") {
			t.Errorf("%s: %+v", name, alarm)
		}
		alarmed = append(alarmed, alarm.MetricName)
	}
	if slices.Sort(alarmed); !slices.Equal(alarmed,
		[]string{"ApproximateNumberOfMessagesVisible", "Errors", "OverBudget", "Sweeps", "Unfinished"}) {
		t.Errorf("the alarms watch %v", alarmed)
	}

	var dashboard struct {
		Widgets []struct {
			Properties struct {
				Metrics [][]string
				Query   string
			}
		}
	}
	must(t, json.Unmarshal([]byte(properties[struct{ DashboardBody string }](s, "Dashboard").DashboardBody), &dashboard))
	var shown []string
	for _, widget := range dashboard.Widgets {
		for _, metric := range widget.Properties.Metrics {
			if !strings.HasPrefix(metric[0], "AWS/") {
				shown = append(shown, strings.Join(metric, " "))
			}
		}
		for _, field := range regexp.MustCompile(`(?:filter|and|,) (\w+)`).FindAllStringSubmatch(widget.Properties.Query, -1) {
			if !fields[field[1]] {
				t.Errorf("the dashboard asks for %s, which no log line has", field[1])
			}
		}
	}
	if slices.Sort(shown); !slices.Equal(shown, slices.Sorted(maps.Keys(sums))) {
		t.Errorf("the dashboard shows %q, and the code emits %v", shown, sums)
	}
}
