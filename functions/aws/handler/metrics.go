package handler

import (
	"encoding/json"
	"io"
	"reflect"
	"time"

	"cloudjanitor/shared/worker"
)

// writeMetrics logs a run's totals in CloudWatch's embedded format, which costs no API call. Each field of the totals is a metric.
func writeMetrics(w io.Writer, stack string, now time.Time, totals worker.Totals) {
	type metric struct{ Name, Unit string }
	type directive struct {
		Namespace  string
		Dimensions [][]string
		Metrics    []metric
	}
	var line struct {
		AWS struct {
			Timestamp         int64
			CloudWatchMetrics []directive
		} `json:"_aws"`
		Stack string
		worker.Totals
	}
	d := directive{Namespace: "CloudJanitor", Dimensions: [][]string{{"Stack"}}}
	for field := range reflect.TypeFor[worker.Totals]().Fields() {
		d.Metrics = append(d.Metrics, metric{field.Name, "Count"})
	}
	line.AWS.Timestamp = now.UnixMilli()
	line.AWS.CloudWatchMetrics = []directive{d}
	line.Stack = stack
	line.Totals = totals
	_ = json.NewEncoder(w).Encode(line) // there is nowhere to report a log that cannot be written
}
