package textio

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

const sample = "{\"name\": \"wörker 🧹\"}\r\n"

func zipped(s string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, s)
	_ = w.Close()
	return out.String()
}

func wide(s string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestEveryWayOfSavingGivesTheSameText(t *testing.T) {
	for name, saved := range map[string]string{
		"plain":            sample,
		"UTF-8 mark":       "\ufeff" + sample,
		"UTF-16 LE mark":   wide("\ufeff"+sample, binary.LittleEndian),
		"UTF-16 BE mark":   wide("\ufeff"+sample, binary.BigEndian),
		"gzip":             zipped(sample),
		"two gzip members": zipped(sample[:5]) + zipped(sample[5:]),
		"gzipped UTF-16":   zipped(wide("\ufeff"+sample, binary.LittleEndian)),
	} {
		got, err := ReadAll(iotest.OneByteReader(strings.NewReader(saved)), int64(len(sample)))
		if err != nil || string(got) != sample {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestShortOrSlightlyDamagedTextPassesUnchanged(t *testing.T) {
	for _, saved := range []string{"", "1", "{}", sample + "\x00" + sample, "caf\xe9"} {
		if got, err := ReadAll(strings.NewReader(saved), math.MaxInt64); err != nil || string(got) != saved {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}

func TestDamagedGzipIsAnError(t *testing.T) {
	damaged := []byte(zipped(sample))
	damaged[len(damaged)-5]++
	if _, err := ReadAll(bytes.NewReader(damaged), 1<<20); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("got %v", err)
	}
}

func TestGzipCutAnywhereIsAnError(t *testing.T) {
	for _, inner := range []string{strings.Repeat(sample, 200), wide("\ufeff"+strings.Repeat(sample, 200), binary.LittleEndian)} {
		whole := zipped(inner)
		for n := 2; n < len(whole); n++ {
			got, err := ReadAll(strings.NewReader(whole[:n]), 1<<20)
			if got != nil || err == nil || !strings.Contains(err.Error(), "cut short") {
				t.Fatalf("cut at %d of %d: got %d bytes, %v", n, len(whole), len(got), err)
			}
		}
	}
}

func TestTheLimitCountsExpandedTextAndIsStated(t *testing.T) {
	r, err := NewReader(strings.NewReader(zipped(strings.Repeat(" ", 1<<20))), 2048)
	if err != nil {
		t.Fatal(err)
	}
	n, err := io.Copy(io.Discard, r)
	if n != 2048 || err == nil || !strings.Contains(err.Error(), "limit of 2 KiB") {
		t.Errorf("read %d bytes, %v", n, err)
	}
	if n, err := r.Read(make([]byte, 1)); n != 0 || err == nil || errors.Is(err, io.EOF) {
		t.Errorf("a read after the limit gave %d, %v", n, err)
	}
	if _, err := ReadAll(strings.NewReader("12345"), 4); err == nil || !strings.Contains(err.Error(), "4 bytes") {
		t.Errorf("one byte over: %v", err)
	}
}

func TestAFailedReadIsNotAnEnd(t *testing.T) {
	broken := errors.New("disk on fire")
	for _, before := range []int{0, 10, 10_000} {
		r := io.MultiReader(strings.NewReader(strings.Repeat(" ", before)), iotest.ErrReader(broken))
		if _, err := ReadAll(r, 1<<20); !errors.Is(err, broken) {
			t.Errorf("after %d bytes: %v", before, err)
		}
	}
}

func TestUTF16WithoutItsMarkIsRefusedAsThat(t *testing.T) {
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		if _, err := ReadAll(strings.NewReader(wide(sample, order)), 1<<20); err == nil ||
			!strings.Contains(err.Error(), "byte-order mark") {
			t.Errorf("%v gave %v", order, err)
		}
	}
}
