package textio

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestOnlyWholeLineCommentsAreBlankedAndNothingMoves(t *testing.T) {
	for in, want := range map[string]string{
		"":                         "",
		"# a\n{}":                  "   \n{}",
		"{\r\n\t// a\r\n}":         "{\r\n\t    \r\n}",
		"{}\n#é":                   "{}\n   ",
		`{"url": "https://a/#b"}`:  `{"url": "https://a/#b"}`,
		"[\n  \"# b\" // c\n/ \n]": "[\n  \"# b\" // c\n/ \n]",
	} {
		given := []byte(in)
		if got := StripComments(given); string(got) != want || string(given) != in {
			t.Errorf("%q: got %q and left the input as %q", in, got, given)
		}
		if got, err := io.ReadAll(WithoutComments(iotest.OneByteReader(strings.NewReader(in)))); string(got) != want || err != nil {
			t.Errorf("%q, a byte at a time: got %q, %v", in, got, err)
		}
	}
}
