package aws

import (
	"encoding/json"
	"maps"

	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// changeCommand is the provider's own command to take one value out of its record.
func changeCommand(zone string, value dns.Value) string {
	read, rest, err := withoutValues([]journal.Change{{Address: ledger.Address{IP: value.IP}, Snapshot: value.Record.Text}})
	if err != nil {
		return ""
	}
	batch, _ := json.Marshal(swapBatch(read, rest)) // strings and numbers always encode
	return text.Command("aws", "route53", "change-resource-record-sets", "--hosted-zone-id", zone, "--change-batch",
		string(withoutUnset(batch)))
}

// withoutUnset drops the members that the SDK's types spell as null or "", which the AWS CLI refuses.
func withoutUnset(value json.RawMessage) json.RawMessage {
	var members map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case json.Unmarshal(value, &members) == nil:
		maps.DeleteFunc(members, func(_ string, member json.RawMessage) bool { return string(member) == "null" || string(member) == `""` })
		for name, member := range members {
			members[name] = withoutUnset(member)
		}
		value, _ = json.Marshal(members) // it has just been decoded
	case json.Unmarshal(value, &items) == nil:
		value, _ = json.Marshal(lists.Map(items, withoutUnset))
	}
	return value
}
