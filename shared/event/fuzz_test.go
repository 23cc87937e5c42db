package event

import (
	"bytes"
	"math"
	"testing"

	"cloudjanitor/shared/text"
)

// FuzzDecode holds for any input: problems are short and safe to print, and the work found survives the queue.
func FuzzDecode(f *testing.F) {
	for _, name := range append(sampleNames(f, ""), sampleNames(f, "ignored")...) {
		f.Add([]byte(sample(f, name)))
	}
	for _, seed := range []string{
		"{\"a\":\n# note\n  {}\n[\n{\"Records\":[\"\\\n]}", "\xff\xfe[\x00]\x00", `{"Data":{"\u001b[2J":"\u202e"},"Metadata":1}`,
		`{"janitor":1,"refs":[{"rule":"r","place":"azure/s","resource":"r"}],"hop":1}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		d := DecodeBytes(payload)
		for _, p := range d.Problems {
			if message := p.Error(); text.Safe(message) != message || len(message) > 1500 {
				t.Errorf("unsafe or long problem %q", message)
			}
		}
		messages, err := Encode(d.Work, math.MaxInt)
		if err != nil {
			t.Fatal(err)
		}
		if len(messages) > 0 {
			again := DecodeBytes(bytes.Join(messages, nil))
			if changes := diff(d.Work, again.Work); changes != "" || again.Err() != nil {
				t.Errorf("after the queue: %v\n%s", again.Err(), changes)
			}
		}
	})
}
