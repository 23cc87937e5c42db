package kube_test

import (
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/kube"
)

// BenchmarkMachinesFile reports, as peak-MB, how far the heap grew while a file was read or refused.
func BenchmarkMachinesFile(b *testing.B) {
	times := strings.Repeat
	images := times("    - names:\n      - quay.io/release@sha256:"+times("0", 64)+"\n      sizeBytes: 123456789\n", 50)
	pair := strings.TrimSuffix(strings.TrimPrefix(listYAML, "apiVersion: v1\nitems:\n"), "kind: List") + "    images:\n" + images
	for _, c := range []struct {
		name, content string
		loads         bool
	}{
		{"JSON with the most items", `{"kind":"List","items":[` + times(machineJSON+",", 199_999) + nodeJSON + "]}", true},
		{"JSON with empty items", `{"kind":"List","items":[` + times("{},", 1e7) + "{}]}", false},
		{
			"JSON with the largest item", `{"kind":"Machine","metadata":{"name":"a"},"status":{"conditions":[` +
				times("{},", 1_390_000) + "{}]}}", true,
		},
		{"YAML with 5000 machines and Nodes", "items:\n" + times(pair, 5000) + "kind: List", true},
		{"YAML with the largest piece", "kind: Machine\nmetadata: {name: a}\nother: {" + times("a,", 499_000) + "}", true},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(c.content)))
			growth := watchHeap()
			for b.Loop() {
				if _, err := kube.ParseSaved(strings.NewReader(c.content), noon()); (err == nil) != c.loads {
					b.Errorf("got the error %v", err)
				}
			}
			b.ReportMetric(float64(growth())/1e6, "peak-MB")
		})
	}
}

// watchHeap samples the heap, garbage included, until its result is called.
func watchHeap() (growth func() uint64) {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	heap := func() uint64 {
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	runtime.GC()
	start, result := heap(), make(chan uint64)
	go func() {
		for peak, tick := start, time.Tick(time.Millisecond); ; {
			peak = max(peak, heap())
			select {
			case result <- peak - start:
				return
			case <-tick:
			}
		}
	}()
	return func() uint64 { return <-result }
}
