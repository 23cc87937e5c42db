package text

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestSafeSpellsOutWhatCouldActOnATerminal(t *testing.T) {
	for in, want := range map[string]string{
		"wörker 1 'a' 🧹": "wörker 1 'a' 🧹",
		"a\x1b[2Jb":      `a\x1b[2Jb`,
		"a\r\n\tb":       `a\r\n\tb`,
		"a\u202eb\u2028": `a\u202eb\u2028`,
		"a\xffb":         `a\ufffdb`,
	} {
		if got := Safe(in); got != want {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}

func TestCommandKeepsEachWordOneWord(t *testing.T) {
	for word, want := range map[string]string{
		"i-0a1b": "`echo i-0a1b`",
		"":       "`echo ''`",
		"a; $b":  "`echo 'a; $b'`",
		"it's":   "`echo 'it'\"'\"'s'`",
		"a`b\n":  "`echo 'a`b\\n'`",
	} {
		if got := Command("echo", word); got != want {
			t.Errorf("%q: got %s, want %s", word, got, want)
		}
	}
}

func TestClipStaysWithinTheLimitAndSplitsNoCharacter(t *testing.T) {
	const long = "aé🧹aé🧹"
	for limit := 3; limit < len(long); limit++ {
		got := Clip(long, limit)
		kept, marked := strings.CutSuffix(got, "...")
		if len(got) > limit || !utf8.ValidString(got) || !marked || !strings.HasPrefix(long, kept) {
			t.Errorf("limit %d: got %q", limit, got)
		}
	}
	if got := Clip(long, len(long)); got != long {
		t.Errorf("text that fits became %q", got)
	}
}

func TestQuantitiesReadAsPeopleWriteThem(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Count(0, "target"), "0 targets"},
		{Count(1, "target"), "1 target"},
		{List(strings.Split("abcdefghij", "")), "a, b, c, d, e, f, g, h, i, j"},
		{List(strings.Split("abcdefghijkl", "")), "a, b, c, d, e, f, g, h, i, j and 2 more"},
		{Time(time.Date(2026, 3, 4, 5, 6, 7, 8, time.FixedZone("", 3600))), "2026-03-04 04:06:07Z"},
		{Duration(0), "0s"},
		{Duration(30 * time.Minute), "30m"},
		{Duration(90 * time.Second), "1m30s"},
		{Duration(2 * time.Hour), "2h"},
		{Duration(70 * time.Minute), "1h10m"},
		{Size(0), "0 bytes"},
		{Size(1025), "1025 bytes"},
		{Size(16 << 20), "16 MiB"},
		{Size(8 << 30), "8 GiB"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
