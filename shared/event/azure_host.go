package event

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
)

// parseInvocation reads what the Functions host posts to a custom handler: a value for each input binding.
func parseInvocation(d *decoder, o object) error {
	bindings := bestEffort[map[string]json.RawMessage](o.members["Data"])
	if len(bindings) == 0 {
		return errors.New("the invocation has no binding in its Data")
	}
	d.push(step{name: "Data"})
	defer d.pop()
	for _, name := range slices.Sorted(maps.Keys(bindings)) {
		d.problem(d.binding(name, bindings[name]))
	}
	return nil
}

func (d *decoder) binding(name string, value json.RawMessage) error {
	// A timer that is run by hand from the portal need not carry a schedule.
	if name == "timer" {
		return parseTimer(d, object{})
	}
	request := bestEffort[struct {
		URL, Method string
		Body        json.RawMessage
	}](value)
	if name == "req" && request.Body != nil || request.URL != "" && request.Method != "" {
		d.push(step{name: name})
		defer d.pop()
		return d.member("Body", request.Body)
	}
	return d.member(name, value)
}

func parseTimer(d *decoder, _ object) error { return d.signal(Signal{Cloud: Azure, Kind: Sweep}) }
