package event

import (
	"cmp"
	"encoding/json"
)

// activityEntry is an entry of the activity log, as the API, the Event Hub export and the alerts give it.
type activityEntry struct {
	OperationName word
	ResourceID    word
	CorrelationID word
	Properties    embedded[struct{ StatusMessage json.RawMessage }]

	// The API and the alerts.
	Status         word
	EventTimestamp moment
	Caller         word
	Authorization  embedded[authorization]
	Claims         embedded[claims]

	// The export.
	ResultType word
	Time       moment
	Identity   embedded[struct{ Claims embedded[claims] }]
}

func (e activityEntry) operation() operation {
	return operation{
		name:          cmp.Or(e.OperationName, e.Authorization.v.Action),
		status:        cmp.Or(e.Status, e.ResultType),
		resource:      cmp.Or(e.ResourceID, e.Authorization.v.Scope),
		correlation:   e.CorrelationID,
		caller:        cmp.Or(e.Caller, e.Claims.v.caller(), e.Identity.v.Claims.v.caller()),
		time:          e.EventTimestamp.or(e.Time),
		statusMessage: e.Properties.v.StatusMessage,
	}
}

func parseActivity(d *decoder, o object) error {
	return d.operation(bestEffort[activityEntry](o.raw).operation())
}

// parseAlert reads both schemas. An alert of another kind, such as a metric's, names no operation and so is ignored.
func parseAlert(d *decoder, o object) error {
	data := bestEffort[struct {
		Essentials   struct{ AlertTargetIDs []word }
		AlertContext activityEntry
		// The legacy schema's own status, always Activated, is not the operation's.
		Context struct{ ActivityLog activityEntry }
	}](o.members["data"])
	if o.word("schemaId") != "azureMonitorCommonAlertSchema" {
		return d.operation(data.Context.ActivityLog.operation())
	}
	// The common schema has no resourceId. An alert on the activity log has one target.
	op := data.AlertContext.operation()
	if targets := data.Essentials.AlertTargetIDs; len(targets) > 0 {
		op.resource = targets[0]
	}
	return d.operation(op)
}
