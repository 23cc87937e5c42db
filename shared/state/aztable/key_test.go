package aztable

import (
	"strings"
	"testing"
)

// Order for single bytes, with no code the start of the next, gives order for all strings.
func TestEscapingKeepsTheByteOrder(t *testing.T) {
	for b := range byte(255) {
		low, high := escape(string([]byte{b})), escape(string([]byte{b + 1}))
		if low >= high || strings.HasPrefix(high, low) {
			t.Errorf("byte %#x gives %q, and the next %q", b, low, high)
		}
	}
}

func TestEveryKeyIsOneThatTheServiceAccepts(t *testing.T) {
	for b := range 256 {
		k := tableKey(strings.Repeat(string([]byte{byte(b)}), 900))
		if len(k) > 512 || strings.ContainsAny(k, `/\#?'%+`) || strings.ContainsFunc(k, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Errorf("byte %#x gives %q", b, k)
		}
	}
}

func TestTheStoredFormOfAKeyDoesNotChange(t *testing.T) {
	if got, want := tableKey("/my_rg/microsoft.network/lb-1|10:o'k"), "._my_rg._microsoft.-network._lb-1~7c10:o!27k"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
