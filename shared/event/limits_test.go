package event

import (
	"bytes"
	"compress/gzip"
	"io"
	"runtime"
	"strings"
	"testing"
)

// repeat yields its text again and again without holding more than one copy.
type repeat struct {
	text string
	at   int
}

func (r *repeat) Read(p []byte) (int, error) {
	for n := 0; n < len(p); {
		copied := copy(p[n:], r.text[r.at:])
		n, r.at = n+copied, (r.at+copied)%len(r.text)
	}
	return len(p), nil
}

func repeated(before, text string, times int, after string) io.Reader {
	return io.MultiReader(strings.NewReader(before), io.LimitReader(&repeat{text: text}, int64(times*len(text))), strings.NewReader(after))
}

func gzipped(r io.Reader) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = io.Copy(w, r)
	_ = w.Close()
	return out.Bytes()
}

// meter notes how much was read, and the most memory that was live at any whole number of 4 MiB.
type meter struct {
	r          io.Reader
	read       int
	base, peak int64
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	if (m.read+n)>>22 != m.read>>22 {
		m.peak = max(m.peak, liveHeap()-m.base)
	}
	m.read += n
	return n, err
}

func TestALargeLogIsReadInConstantMemory(t *testing.T) {
	const size, allowed = 13 << 20, 1 << 20
	other, last := sample(t, "ignored/aws-eventbridge-run-instances-failed"), sample(t, "aws-cloudtrail-record")
	times := size / len(other)
	for name, r := range map[string]io.Reader{
		"log file": repeated(`{"Records":[`, other+",", times, last+"]}"),
		"array":    repeated("[\n", other+",\n", times, last+"]"),
		"lines":    repeated("", other+"\n", times, last),
	} {
		m := &meter{r: r, base: liveHeap()}
		d := Decode(m)
		wantSignals(t, d, launched())
		if d.Ignored != times || m.peak > allowed {
			t.Errorf("%s: ignored %d of %d, with %d bytes live", name, d.Ignored, times, m.peak)
		}
	}
}

func TestEndlessInputIsRefusedEarlyInBoundedMemory(t *testing.T) {
	const allowedRead, allowedLive = 17 << 20, 48 << 20
	for _, c := range []struct{ before, text, words string }{
		{"", " ", "limit of 16 MiB"},
		{`{"a":"`, "a", "limit of 16 MiB"},
		{"#", "a", "limit of 16 MiB"},
		{"[", "[],", "limit of 16 MiB"},
		{"", "[", "limit of 16 levels"},
		{"", "{}", "limit of 10000 bad records"},
		{"", "{\"a\":\n", "limit of 10000 bad records"},
		{"", `{"IsPastDue":1}`, "limit of 500000 signals"},
	} {
		m := &meter{r: repeated(c.before, c.text, 1<<28, ""), base: liveHeap()}
		err := Decode(m).Err()
		if err == nil || !strings.Contains(err.Error(), c.words) || m.read > allowedRead || m.peak > allowedLive {
			t.Errorf("%q: %v, after %d bytes and with %d live", c.text, err, m.read, m.peak)
		}
	}
}

func TestAGzipBombIsLeftUnopened(t *testing.T) {
	m := &meter{r: &repeat{text: string(gzipped(repeated("", " ", 1<<20, "")))}}
	wantProblem(t, Decode(m), 0, "limit of 16 MiB")
	if m.read > 1<<20 {
		t.Errorf("read %d bytes", m.read)
	}
}

func TestDeepNestingGivesOneShortError(t *testing.T) {
	wrapped := sample(t, "aws-eventbridge-terminated")
	for range 17 {
		wrapped = `{"Body":"` + b64(wrapped) + `","MessageId":"1"}`
	}
	for _, file := range []string{strings.Repeat("[", 200_000), strings.Repeat(`{"a":`, 200_000),
		strings.Repeat(`{"value":[`, 200_000), wrapped} {
		d := decodeText(file)
		wantProblem(t, d, 0, "nested deeper than the limit")
		if message := d.Err().Error(); len(message) > 250 {
			t.Errorf("the error has %d bytes", len(message))
		}
	}
}

func TestALimitKeepsWhatCameBeforeIt(t *testing.T) {
	line := sample(t, "aws-eventbridge-terminated") + "\n"
	for words, lower := range map[string]func(*limits){
		"line 4: the text is larger than the limit": func(l *limits) { l.input = int64(3*len(line) + 50) },
		"line 4: stopped at the limit of 3 signals": func(l *limits) { l.items = 3 },
		"bytes of signals":                          func(l *limits) { l.kept = 3 * awsSignal(Gone).size() },
	} {
		l := defaultLimits()
		lower(&l)
		wantProblem(t, decode(repeated("", line, 10, ""), l), 3, words)
	}
}

func TestProblemsPastTheFirstHundredAreCountedAndGoodRecordsStillRead(t *testing.T) {
	d := Decode(repeated("", "{}\n", 150, sample(t, "aws-eventbridge-terminated")))
	if len(d.Signals) != 1 || len(d.Problems) != 101 || !strings.HasSuffix(d.Err().Error(), "; 50 further bad records not listed") {
		t.Errorf("%d signals, %d problems: %v", len(d.Signals), len(d.Problems), d.Err())
	}
}

func BenchmarkDecodeLogFile(b *testing.B) {
	const times = 10_000
	other := sample(b, "aws-cloudtrail-record", "RunInstances", "DescribeInstances") + ","
	last := sample(b, "aws-cloudtrail-record") + "]}"
	b.SetBytes(int64(times * len(other)))
	b.ReportAllocs()
	for b.Loop() {
		if d := Decode(repeated(`{"Records":[`, other, times, last)); d.Ignored != times || len(d.Signals) != 1 {
			b.Fatalf("got %+v", d)
		}
	}
}
