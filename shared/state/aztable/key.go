package aztable

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"cloudjanitor/shared/state"
)

// A table key holds 512 characters, and a state key 900 bytes. A longer key is cut here and ends in a 64-digit hash.
// Keys that are cut keep their order only as far as the cut, so the entity carries the whole name, and List sorts.
const cutAt = 440

// escape keeps the byte order: no byte's code starts with another's, and the codes rise with the bytes.
// The result is ASCII, and has no character that a key forbids or that means something in a filter or a URL.
func escape(s string) string {
	var out strings.Builder
	for _, b := range []byte(s) {
		switch {
		case b < '-':
			fmt.Fprintf(&out, "!%02x", b)
		case b == '.':
			out.WriteString(".-")
		case b == '/':
			out.WriteString("._")
		case b > ':' && b < 'A':
			fmt.Fprintf(&out, "@%02x", b)
		case b > 'Z' && b < '_':
			fmt.Fprintf(&out, "^%02x", b)
		case b > 'z':
			fmt.Fprintf(&out, "~%02x", b)
		default:
			out.WriteByte(b)
		}
	}
	return out.String()
}

func tableKey(s string) string {
	escaped := escape(s)
	if len(escaped) <= cutAt {
		return escaped
	}
	return fmt.Sprintf("%s%x", escaped[:cutAt], sha256.Sum256([]byte(s)))
}

// filter selects the whole range, and where a bound is cut, also the names outside it that share the cut.
func filter(r state.Range) string {
	f := "PartitionKey eq '" + tableKey(r.Partition) + "'"
	if from := escape(r.From); from != "" {
		f += " and RowKey ge '" + from[:min(len(from), cutAt)] + "'"
	}
	if to := escape(r.To); to != "" {
		if len(to) > cutAt {
			to = to[:cutAt] + "g" // Above every hash.
		}
		f += " and RowKey lt '" + to + "'"
	}
	return f
}
