package textio

import (
	"fmt"
	"io"
	"log/slog"
	"unicode/utf16"
	"unicode/utf8"

	"cloudjanitor/shared/text"
)

// SafeJSON escapes, in the JSON that is written to it, the characters that JSON allows and a terminal or a log viewer would act on.
// The values stay the same. Each write must hold whole characters.
type SafeJSON struct{ To io.Writer }

func (w SafeJSON) Write(json []byte) (int, error) {
	out := make([]byte, 0, len(json))
	for _, r := range string(json) {
		if r < 0x7f || !text.IsUnsafe(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	_, err := w.To.Write(out)
	return len(json), err
}

// Log writes one line of JSON for each record.
func Log(to io.Writer) *slog.Logger { return slog.New(slog.NewJSONHandler(SafeJSON{to}, nil)) }
