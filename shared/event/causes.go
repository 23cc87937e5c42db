package event

import (
	"bytes"
	"encoding/json"

	"cloudjanitor/shared/text"
)

const (
	maxCauses = 8
	// maxMessage is several times Azure's longest messages, which are about quotas and policies.
	maxMessage = 16_000
	// maxLevels bounds the work on a document that has many levels and says nothing in them.
	maxLevels = 64
)

// errorLevel has every member in which Azure's services nest one error in another.
type errorLevel struct {
	Code                       word
	Message                    json.RawMessage
	Error, Details, InnerError json.RawMessage
}

// ParseCauses flattens the error in an activity-log entry's properties.statusMessage, outermost first.
// Text that is not JSON becomes one cause without a code.
func ParseCauses(statusMessage string) []Cause {
	var causes []Cause
	queue := []json.RawMessage{json.RawMessage(statusMessage)}
	for visited := 0; len(queue) > 0 && len(causes) < maxCauses && visited < maxLevels; visited++ {
		cause, inner := readLevel(queue[0])
		if cause != (Cause{}) {
			causes = append(causes, Cause{text.Clip(cause.Code, maxName), text.Clip(cause.Message, maxMessage)})
		}
		queue = queue[1:]
		for _, raw := range inner {
			if len(raw) > 0 && len(queue) < maxLevels {
				queue = append(queue, raw)
			}
		}
	}
	return causes
}

func readLevel(raw []byte) (cause Cause, inner []json.RawMessage) {
	raw = bytes.TrimSpace(unquoted(bytes.TrimSpace(raw)))
	switch {
	case len(raw) == 0 || string(raw) == "null":
		return Cause{}, nil
	case !isDocument(raw):
		return Cause{Message: string(raw)}, nil
	case raw[0] == '[':
		return Cause{}, bestEffort[[]json.RawMessage](raw)
	}
	level := bestEffort[errorLevel](raw)
	cause.Code = string(level.Code)
	// A deployment passes on the provider's whole reply as its own message.
	if message := bytes.TrimSpace(unquoted(level.Message)); isDocument(message) && wrapsError(message) {
		inner = append(inner, message)
	} else {
		cause.Message = string(bestEffort[word](level.Message))
	}
	inner = append(inner, level.Error)
	if details := bestEffort[[]json.RawMessage](level.Details); details != nil {
		inner = append(inner, details...)
	} else {
		inner = append(inner, level.Details)
	}
	return cause, append(inner, level.InnerError)
}

func isDocument(raw []byte) bool { return len(raw) > 0 && oneOf(raw[0], "{[") && json.Valid(raw) }

func wrapsError(document []byte) bool {
	level := bestEffort[errorLevel](document)
	return level.Code != "" || level.Error != nil || level.Message != nil
}
