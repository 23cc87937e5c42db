package event

import (
	"encoding/json"
	"strconv"
	"time"

	"cloudjanitor/shared/textio"
)

func unmarshal(raw []byte, into any) error { return textio.JSONError(json.Unmarshal(raw, into)) }

// bestEffort gives as much of a T as raw holds. It is for the parts whose type differs from one sender to the next,
// where a surprise must not turn an event about something else into a problem.
func bestEffort[T any](raw []byte) T {
	var v T
	_ = json.Unmarshal(raw, &v)
	return v
}

// unquoted opens JSON that was put in a string, a bounded number of times.
func unquoted(raw []byte) []byte {
	for range 4 {
		var inner string
		if len(raw) == 0 || raw[0] != '"' || json.Unmarshal(raw, &inner) != nil {
			break
		}
		raw = []byte(inner)
	}
	return raw
}

// embedded is an object that Azure sends either as it is or inside a string.
type embedded[T any] struct{ v T }

func (e *embedded[T]) UnmarshalJSON(raw []byte) error {
	e.v = bestEffort[T](unquoted(raw))
	return nil
}

// word is a string, a number, or Azure's {"value": ..., "localizedValue": ...}. Anything else is empty.
type word string

func (w *word) UnmarshalJSON(raw []byte) error {
	switch raw[0] {
	case '"':
		*w = word(bestEffort[string](raw))
	case '{':
		*w = word(bestEffort[struct{ Value string }](raw).Value)
	default:
		*w = word(bestEffort[json.Number](raw))
	}
	return nil
}

// moment is a time in UTC, or zero if it does not parse: a signal does not depend on its time,
// and the providers' own examples carry placeholders.
type moment struct{ time time.Time }

func (m *moment) UnmarshalJSON(raw []byte) error {
	s := string(bestEffort[word](raw))
	if millis, err := strconv.ParseInt(s, 10, 64); err == nil && millis > 0 {
		m.time = plausible(time.UnixMilli(millis))
	}
	// Azure's exports also leave out the zone, or write the date the American way.
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "1/2/2006 15:04:05", "1/2/2006 3:04:05 PM"} {
		if t, err := time.Parse(layout, s); err == nil {
			m.time = plausible(t)
			break
		}
	}
	return nil
}

func (m moment) or(other moment) moment {
	if m.time.IsZero() {
		return other
	}
	return m
}

// plausible drops the times that could not be written as JSON again.
func plausible(t time.Time) time.Time {
	if t = t.UTC(); t.Year() < 1970 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}
