package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"cloudjanitor/shared/engine"
)

// roomForFindings leaves the envelope its part of the 64 KiB that every receiver must take.
const roomForFindings = 56 << 10

// mostActions take at most half of that room.
const mostActions = 8

// eventData is the data of a CloudEvent.
type eventData struct {
	Version  int                    `json:"version"`
	Summary  string                 `json:"summary"`
	Counts   map[engine.Outcome]int `json:"counts"`
	Findings []engine.Finding       `json:"findings"`
	// Actions are pauses and their ends.
	Actions []engine.Action `json:"actions,omitempty"`
	// Omitted counts the findings and actions that had no room, and List has the commands that show them.
	Omitted int      `json:"omitted,omitempty"`
	List    []string `json:"list,omitempty"`
	Undo    []string `json:"undo,omitempty"`
}

func (m Message) asCloudEvent() ([]byte, error) {
	data := eventData{
		Version: 1, Summary: m.Summary(), Counts: map[engine.Outcome]int{}, Findings: []engine.Finding{}, Undo: m.undoCommands(),
		Actions: m.actions[max(len(m.actions)-mostActions, 0):],
	}
	encoded, err := json.Marshal(data.Actions)
	if err != nil {
		return nil, err
	}
	size := len(encoded)
	for _, f := range m.findings {
		data.Counts[f.Outcome]++
		encoded, err := json.Marshal(f)
		size += len(encoded) + len(",")
		if err != nil {
			return nil, err
		}
		if size <= roomForFindings {
			data.Findings = append(data.Findings, f)
		}
	}
	if data.Omitted = len(m.findings) - len(data.Findings) + len(m.actions) - len(data.Actions); data.Omitted > 0 {
		data.List = m.listCommands()
	}
	e := cloudevents.New()
	e.SetID(m.id)
	e.SetSource("/cloud-janitor/" + url.PathEscape(m.janitor))
	e.SetTime(m.engine.Clock.Now())
	e.SetType("cloudjanitor.findings.v1")
	if len(m.findings)+len(m.actions) == 0 {
		e.SetType("cloudjanitor.test.v1")
	}
	if err := errors.Join(e.SetData(cloudevents.ApplicationJSON, data), e.Validate()); err != nil {
		return nil, err
	}
	return json.Marshal(e)
}

// sign adds the headers of Standard Webhooks.
func sign(header http.Header, key, id string, now time.Time, body []byte) error {
	secret, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(key, "whsec_"))
	if err != nil {
		return errors.New("its key is not a signing secret in base64, with or without whsec_ before it")
	}
	timestamp, mac := strconv.FormatInt(now.Unix(), 10), hmac.New(sha256.New, secret)
	mac.Write([]byte(id + "." + timestamp + "." + string(body)))
	header.Set("webhook-id", id)
	header.Set("webhook-timestamp", timestamp)
	header.Set("webhook-signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return nil
}
