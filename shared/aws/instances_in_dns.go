package aws

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// namesOf gives what a record can say to mean the instance: an address, or the first label of one of the host names that EC2 gives it.
func namesOf(i *instance) []string {
	names := []string{i.id}
	for _, ip := range i.addresses() {
		names = append(names, ip.String(), "ip-"+strings.ReplaceAll(ip.String(), ".", "-"))
	}
	for _, thing := range i.attached {
		if ip, err := netip.ParseAddr(thing); err == nil {
			names = append(names, ip.String(), "ec2-"+strings.ReplaceAll(ip.String(), ".", "-"))
		}
	}
	return names
}

// noteNamed remembers what a record that has just been read points at.
func (v *view) noteNamed(r dns.Record) {
	for _, ip := range r.Values {
		v.namedInDNS[ip.String()] = r.Name
	}
	for _, host := range r.Hosts {
		label, _, _ := strings.Cut(host, ".")
		v.namedInDNS[label] = r.Name
	}
}

// recordNaming gives a DNS record that names the instance: one that this pass has read, or one that the ledger has for it.
func (v *view) recordNaming(i *instance, m *ledger.Machine) string {
	if len(v.namedInDNS) > 0 {
		for _, name := range namesOf(i) {
			if record := v.namedInDNS[name]; record != "" {
				return record
			}
		}
	}
	for _, container := range slices.Sorted(maps.Keys(m.Listed)) {
		if key, isRecord := parseRecordKey(container); isRecord {
			return key.shortName()
		}
	}
	return ""
}

// noteNamedAtWork follows the reads of DNS. A name may be taken away again before anything takes its instance for a twin.
func (v *view) noteNamedAtWork() {
	for _, i := range v.everyInstance {
		if m := v.ledger.Machine(i.id); m != nil && m.Alive() && m.SignOfWork == "" {
			m.NoteWork(judge.Work{DNSName: v.recordNaming(i, m)}.Lasting())
		}
	}
}
