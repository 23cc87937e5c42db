package event

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"cloudjanitor/shared/internal/armid"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"
)

// gridEvent is Event Grid's own schema. A CloudEvent says the same under other names.
type gridEvent struct {
	EventType string
	Subject   string
	EventTime moment
	Data      json.RawMessage
}

func parseEventGrid(d *decoder, o object) error {
	var e gridEvent
	if err := unmarshal(o.raw, &e); err != nil {
		return err
	}
	return d.gridEvent(e)
}

func parseCloudEvent(d *decoder, o object) error {
	// The SDK is stricter than Azure: it refuses the spelling specVersion, a placeholder time, and the
	// attributes that dead-lettering adds. It is given only those that it needs.
	var core struct {
		Version     string          `json:"specversion"`
		Type        string          `json:"type"`
		Subject     string          `json:"subject"`
		ContentType string          `json:"datacontenttype,omitempty"`
		Data        json.RawMessage `json:"data,omitempty"`
		Base64      string          `json:"data_base64,omitempty"`
	}
	if err := unmarshal(o.raw, &core); err != nil {
		return err
	}
	if core.Version != cloudevent.CloudEventsVersionV1 {
		return fmt.Errorf("CloudEvents version %s is not supported, only 1.0", quote(core.Version))
	}
	normal, err := json.Marshal(core)
	if err != nil {
		return err
	}
	var e cloudevent.Event
	if err := e.UnmarshalJSON(normal); err != nil {
		return fmt.Errorf("bad CloudEvent: %w", err)
	}
	return d.gridEvent(gridEvent{
		EventType: e.Type(), Subject: e.Subject(), EventTime: bestEffort[moment](o.members["time"]), Data: e.Data(),
	})
}

func (d *decoder) gridEvent(e gridEvent) error {
	if e.EventType == "" {
		return errors.New("the event has no type")
	}
	// The type decides, because data.status can say Succeeded in a failure.
	var status word
	switch strings.ToLower(e.EventType) {
	case "microsoft.resources.resourcewritesuccess", "microsoft.resources.resourcedeletesuccess",
		"microsoft.resources.resourceactionsuccess":
		status = "Succeeded"
	case "microsoft.resources.resourcewritefailure", "microsoft.resources.resourcedeletefailure":
		status = "Failed"
	case "microsoft.resourcenotifications.resources.createdorupdated":
		return d.resourceNotification(e, Changed)
	case "microsoft.resourcenotifications.resources.deleted":
		return d.resourceNotification(e, Gone)
	default:
		return d.ignore()
	}
	data := bestEffort[struct {
		activityEntry
		ResourceURI word
	}](unquoted(e.Data))
	op := data.operation()
	if op.name == "" {
		return errors.New("the event names no operation")
	}
	op.status, op.time = status, e.EventTime
	op.resource = cmp.Or(data.ResourceURI, word(e.Subject), op.resource)
	return d.operation(op)
}

// resourceNotification reads the kind of event that names a resource and no operation.
func (d *decoder) resourceNotification(e gridEvent, kind Kind) error {
	data := bestEffort[struct {
		ResourceInfo    struct{ ID word }
		OperationalInfo struct{ ResourceEventTime moment }
	}](unquoted(e.Data))
	resource := cmp.Or(string(data.ResourceInfo.ID), e.Subject)
	if resource == "" {
		return errors.New("the event names no resource")
	}
	if id, _ := armid.Parse(resource); !id.IsMachine() {
		return d.ignore()
	}
	return d.signal(Signal{Cloud: Azure, Kind: kind, Resource: resource, Time: data.OperationalInfo.ResourceEventTime.or(e.EventTime).time})
}

// ValidationCode gives the code that a webhook must echo to accept an Event Grid subscription.
func ValidationCode(body []byte) (string, bool) {
	batch := []gridEvent{bestEffort[gridEvent](body)}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		batch = bestEffort[[]gridEvent](body)
	}
	for _, e := range batch {
		if strings.EqualFold(e.EventType, "Microsoft.EventGrid.SubscriptionValidationEvent") {
			code := bestEffort[struct{ ValidationCode string }](e.Data).ValidationCode
			return code, code != ""
		}
	}
	return "", false
}
