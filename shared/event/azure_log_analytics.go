package event

import (
	"cmp"
	"encoding/json"
	"errors"
)

// cell is a value of a row. az prints every cell as a string, and a null as None.
type cell word

func (c *cell) UnmarshalJSON(raw []byte) error {
	if *c = cell(bestEffort[word](raw)); *c == "None" {
		*c = ""
	}
	return nil
}

// parseActivityRow reads a row of the table AzureActivity.
func parseActivityRow(d *decoder, o object) error {
	type properties = embedded[struct{ StatusMessage json.RawMessage }]
	row := bestEffort[struct {
		OperationNameValue, ActivityStatusValue cell
		ResourceID, CorrelationID, Caller       cell
		Resource                                cell `json:"_ResourceId"`
		TimeGenerated                           moment
		Properties                              properties
		Parsed                                  properties `json:"Properties_d"`
	}](o.raw)
	op := operation{
		name: word(row.OperationNameValue), status: word(row.ActivityStatusValue), resource: word(cmp.Or(row.Resource, row.ResourceID)),
		correlation: word(row.CorrelationID), caller: word(row.Caller), time: row.TimeGenerated,
		statusMessage: row.Properties.v.StatusMessage,
	}
	if op.statusMessage == nil {
		op.statusMessage = row.Parsed.v.StatusMessage
	}
	return d.operation(op)
}

// parseQueryResult reads the reply of the query API, which names each column once.
func parseQueryResult(d *decoder, o object) error {
	type table struct {
		Columns []struct{ Name string }
		Rows    []json.RawMessage
	}
	each(d, "tables", bestEffort[[]json.RawMessage](o.members["tables"]), func(t table) error {
		each(d, "rows", t.Rows, func(cells []json.RawMessage) error {
			if len(cells) != len(t.Columns) {
				return errors.New("the row does not have one value for each column")
			}
			row := make(map[string]json.RawMessage, len(cells))
			for i, column := range t.Columns {
				row[column.Name] = cells[i]
			}
			raw, err := json.Marshal(row)
			if err != nil {
				return err
			}
			return d.payload(raw)
		})
		return nil
	})
	return nil
}
