package sim

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"strings"
	"time"
)

func (c *armCall) isDNS() bool { return strings.Contains(c.kind, "dnszones") }

// withinZoneLimits counts a call about record sets against what its zone allows in a minute, if the world has quotas.
func (c *armCall) withinZoneLimits() bool {
	z := first(c.Zones, func(z *Zone) bool { return inside(c.path, z.ID) })
	if !c.world.Quota || z == nil || len(c.path) == len(z.ID) || strings.HasSuffix(c.kind, "links") {
		return true
	}
	kind, most := c.request.Method, 60
	switch isList := strings.Count(c.path[len(z.ID):], "/") == 1; {
	case isList && len(z.Networks) > 0:
		kind, most = "list", 100
	case isList:
		kind = "list"
	case kind == http.MethodGet:
		most = 200
	}
	if z.recentCalls == nil {
		z.recentCalls = map[string][]time.Time{}
	}
	z.recentCalls[kind] = append(where(z.recentCalls[kind], func(at time.Time) bool { return c.now().Sub(at) < time.Minute }), c.now())
	if len(z.recentCalls[kind]) > most {
		z.Throttled++
	}
	return len(z.recentCalls[kind]) <= most
}

func (c *armCall) serveDNS() (reply, *Fault) {
	z := first(c.Zones, func(z *Zone) bool { return inside(c.path, z.ID) })
	if strings.HasSuffix(c.path, "dnszones") {
		return listReply(c, shown(where(c.Zones, func(z *Zone) bool {
			return strings.EqualFold(resourceType(z.ID), c.kind) && !c.hidden(z.ID)
		}), zoneJSON))
	}
	if z == nil {
		return missing("ParentResourceNotFound")
	}
	kind, label, named := strings.Cut(strings.TrimPrefix(c.path[len(z.ID):], "/"), "/")
	ofKind := where(z.Records, func(r *Record) bool { return kind == "all" || strings.EqualFold(r.Type, kind) })
	r := first(ofKind, func(r *Record) bool { return r.Label == label })
	switch {
	case kind == "":
		return jsonReply(http.StatusOK, zoneJSON(z)), nil
	case kind == "virtualnetworklinks":
		return listReply(c, shown(z.Networks, func(id string) resource {
			return resource{Properties: properties{Network: &resource{ID: id}}}
		}))
	case !named:
		return listReply(c, shown(ofKind, z.recordJSON))
	case c.request.Method != http.MethodGet:
		return c.writeRecord(z, r, strings.ToUpper(kind))
	case r == nil:
		return missing("NotFound")
	}
	return jsonReply(http.StatusOK, z.recordJSON(r)), nil
}

func zoneJSON(z *Zone) resource { return resource{ID: z.ID, Name: z.Name, Tags: z.Tags} }

func (z *Zone) recordJSON(r *Record) json.RawMessage {
	form := map[string]string{"A": `{"ipv4Address":%s}`, "AAAA": `{"ipv6Address":%s}`, "TXT": `{"value":[%s]}`}[r.Type]
	values := shown(r.Values, func(value string) string { return fmt.Sprintf(form, quote(value)) })
	ttl, list := "ttl", strings.ToLower(r.Type)+"Records"
	if len(z.Networks) == 0 {
		ttl, list = "TTL", r.Type+"Records"
	}
	return fmt.Appendf(nil, `{"id":%q,"etag":%q,"properties":{%q:%d,"metadata":%s,"isAutoRegistered":%t,%q:[%s]}}`,
		path.Join(z.ID, r.Type, r.Label), etag(r.version), ttl, r.TTL, tagsJSON(r.Metadata), r.AutoRegistered, list,
		strings.Join(values, ","))
}

// writeRecord is not polled. A PUT that leaves out the metadata erases it.
func (c *armCall) writeRecord(z *Zone, old *Record, kind string) (reply, *Fault) {
	if old == nil && c.request.Header.Get("If-Match") != "" ||
		old != nil && (c.stale(old.version) || c.request.Header.Get("If-None-Match") == "*") {
		return preconditionFailed()
	}
	var next *Record
	answer := reply{status: http.StatusOK}
	if c.request.Method == http.MethodPut {
		var sent struct {
			Properties struct {
				TTL                   int
				Metadata              Tags
				ARecords, AAAARecords []struct{ IPv4Address, IPv6Address string }
			}
		}
		if json.Unmarshal(c.body, &sent) != nil {
			return reply{}, refused("BadRequest", "The body is not valid.")
		}
		next = &Record{Label: path.Base(c.path), Type: kind, TTL: sent.Properties.TTL, Metadata: Tags{}}
		maps.Copy(next.Metadata, sent.Properties.Metadata)
		for _, value := range append(sent.Properties.ARecords, sent.Properties.AAAARecords...) {
			next.Values = append(next.Values, value.IPv4Address+value.IPv6Address)
		}
		answer = jsonReply(map[bool]int{true: http.StatusCreated, false: http.StatusOK}[old == nil], z.recordJSON(next))
	}
	if !c.fault.Lost && !c.fault.Superseded {
		c.world.replace(z, old, next)
	}
	return answer, nil
}
