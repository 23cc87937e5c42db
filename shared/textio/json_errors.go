package textio

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"cloudjanitor/shared/text"
)

// DecodeStrictly refuses a key that into does not have. Its error is JSONError's.
func DecodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return JSONError(decoder.Decode(into))
}

// JSONError rewords a decoder's error for someone who has the text and not the Go types.
func JSONError(err error) error {
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The decoder puts the Go names of embedded structs into the path.
		path := regexp.MustCompile(`(^|\.)[A-Z]\w*\.`).ReplaceAllString(wrong.Field, "$1")
		return text.Reword(strings.TrimSuffix("unexpected JSON "+wrong.Value+" in "+path, " in "), err)
	}
	if wrong, ok := errors.AsType[*time.ParseError](err); ok {
		return text.Reword(fmt.Sprintf("%q is not a time such as 2026-03-31T12:00:00Z", text.Clip(wrong.Value, 80)), err)
	}
	if key, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return text.Reword("unknown key "+key, err)
	}
	return text.Reword("bad JSON: "+strings.NewReplacer("netip.ParsePrefix", "range ", "Time.UnmarshalJSON", "a time").Replace(err.Error()),
		err)
}
