package textio

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"cloudjanitor/shared/text"
)

func TestALogLineHoldsNoCharacterThatCouldActOnItsReader(t *testing.T) {
	const name = "web\u202e\u009b\x7f\x1b\U000e0041é"
	var log bytes.Buffer
	Log(&log).Info("finding", "name", name)
	var read struct{ Name string }
	line := strings.TrimSuffix(log.String(), "\n")
	if err := json.Unmarshal(log.Bytes(), &read); err != nil || read.Name != name || text.Safe(line) != line {
		t.Errorf("%v: %q", err, line)
	}
}
