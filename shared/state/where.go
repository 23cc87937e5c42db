package state

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// The schemes of the cloud stores.
const (
	DynamoDB   = "dynamodb"
	AzureTable = "aztable"
)

// Where is a parsed --state or JANITOR_STATE. A directory has no Scheme.
type Where struct {
	Scheme, Dir            string
	Table, Account, Region string
}

// ParseWhere reads a directory, dynamodb://TABLE[?region=REGION] or aztable://ACCOUNT/TABLE.
func ParseWhere(text string) (Where, error) {
	const forms = "a directory, dynamodb://TABLE or aztable://ACCOUNT/TABLE"
	if text == "" {
		return Where{}, errors.New("no state is named: set JANITOR_STATE to " + forms)
	}
	// A slip in the scheme must not quietly become a directory that nobody else shares.
	if !strings.Contains(text, "://") && !strings.HasPrefix(text, DynamoDB+":") && !strings.HasPrefix(text, AzureTable+":") {
		return Where{Dir: text}, nil
	}
	if u, err := url.Parse(text); err == nil && u.Host != "" {
		switch path := strings.Trim(u.Path, "/"); {
		case u.Scheme == DynamoDB && path == "":
			return Where{Scheme: DynamoDB, Table: u.Host, Region: u.Query().Get("region")}, nil
		case u.Scheme == AzureTable && path != "" && !strings.Contains(path, "/"):
			return Where{Scheme: AzureTable, Account: u.Host, Table: path}, nil
		}
	}
	// What follows may be a signature or the key of a connection string.
	if at := strings.IndexAny(text, "?=@"); at >= 0 {
		text = text[:at] + "..."
	}
	return Where{}, fmt.Errorf("the state %q is not %s", text, forms)
}
