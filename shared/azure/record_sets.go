package azure

import (
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
)

const (
	privateDNSAPI = "2024-06-01"
	publicDNSAPI  = "2018-05-01"
)

// recordSet serves both kinds of zone, whose fields differ only in letter case.
// The fields that it writes are all that a client may set on an A or AAAA set.
type recordSet struct {
	ID         string `json:"id,omitempty"`
	Etag       string `json:"etag,omitempty"`
	Properties struct {
		TTL      int64             `json:"ttl"`
		Metadata map[string]string `json:"metadata,omitempty"`
		A        []recordValue     `json:"aRecords,omitempty"`
		AAAA     []recordValue     `json:"aaaaRecords,omitempty"`

		TXT            []struct{ Value []string } `json:"txtRecords,omitempty"`
		AutoRegistered bool                       `json:"isAutoRegistered,omitempty"`
		Alias          reference                  `json:"targetResource,omitzero"`
	} `json:"properties"`
}

type recordValue struct {
	V4 string `json:"ipv4Address,omitempty"`
	V6 string `json:"ipv6Address,omitempty"`
}

func (v recordValue) String() string { return v.V4 + v.V6 }

// keeping returns the set with only some of its values.
func (s recordSet) keeping(keep func(value string) bool) recordSet {
	wanted := func(v recordValue) bool { return keep(v.String()) }
	s.Properties.A = lists.Where(s.Properties.A, wanted)
	s.Properties.AAAA = lists.Where(s.Properties.AAAA, wanted)
	return s
}

func (s recordSet) values() []recordValue { return slices.Concat(s.Properties.A, s.Properties.AAAA) }

// recordID parses the ID of a record set. The ledger has it in lower case, and its type is sent in upper.
func recordID(resource string) (armid.ID, bool) {
	id, _ := armid.Parse(resource)
	if len(id.Path) != 4 {
		return id, false
	}
	return id.Top().Child(strings.ToUpper(id.Path[2]), id.Name()), true
}

// record has no values for an alias, or for a set that Azure registered and will itself remove.
func (s recordSet) record(id armid.ID) dns.Record {
	props := s.Properties
	r := dns.Record{
		Resource: id.String(), Container: id.Key(), Name: strings.ToLower(strings.TrimPrefix(id.Name()+"."+id.Top().Name(), "@.")),
		Metadata: props.Metadata,
	}
	for _, txt := range props.TXT {
		r.ByExternalDNS = r.ByExternalDNS || dns.IsClaim(strings.Join(txt.Value, ""))
	}
	if props.AutoRegistered || props.Alias.ID != "" {
		return r
	}
	for _, v := range s.values() {
		if ip, err := netip.ParseAddr(v.String()); err == nil {
			r.Values = append(r.Values, ip)
		}
	}
	if strings.HasPrefix(props.Metadata["creator"], "created by private endpoint") {
		r.KeptBy = judge.Obstacle{Why: "a private endpoint made the record", Advice: "Change it through that endpoint's DNS zone group."}
	}
	r.Text, _ = json.Marshal(s) // strings and a number always encode
	return r
}

// readSet gives one without an ID if it is not there.
func (p *place) readSet(ctx context.Context, id armid.ID) (set recordSet, err error) {
	if _, err = Read(ctx, p.homeOf(id.Key()).raw, http.MethodGet, id.String(), privateDNSAPI, &set); notFound(err) {
		return recordSet{}, nil
	}
	return set, err
}

func (p *place) readRecord(ctx context.Context, resource string) (dns.Record, error) {
	id, _ := recordID(resource)
	set, err := p.readSet(ctx, id)
	// Findings are shown with the ID as Azure spells it.
	if spelt, ok := recordID(set.ID); ok && spelt.Key() == id.Key() {
		id = spelt
	}
	return set.record(id), err
}

func (p *place) zoneTags(ctx context.Context, zone string) (map[string]string, error) {
	var model struct{ Tags map[string]string }
	_, err := Read(ctx, p.homeOf(zone).raw, http.MethodGet, zone, privateDNSAPI, &model)
	return model.Tags, err
}
