package text

import "testing"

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
	}
}
