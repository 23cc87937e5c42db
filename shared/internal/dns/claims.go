package dns

import (
	"context"
	"slices"
	"strings"

	"cloudjanitor/shared/judge"
)

// external-dns claims the record LABEL.REST with a TXT record named a-LABEL.REST, or LABEL.REST itself, and can be set to put more
// before or after the label. A claim's form is its name with the label and the rest taken out, as in "txt.a-|".
const labelHere = "|"

// IsClaim reports whether a TXT value is one of external-dns's.
func IsClaim(value string) bool { return strings.Contains(value, "heritage=external-dns") }

func keptByExternalDNS() judge.Obstacle {
	return judge.Obstacle{Why: "external-dns owns the record, and would put the value back", Advice: "Remove the value's source in the cluster, or find out why external-dns has not caught up."}
}

func usualForms(v6 bool) []string {
	if v6 {
		return []string{"aaaa-" + labelHere, labelHere}
	}
	return []string{"a-" + labelHere, labelHere}
}

func claimName(form, name string) string {
	label, rest, _ := strings.Cut(name, ".")
	if !strings.Contains(form, labelHere) {
		return form + "." + rest
	}
	return strings.Replace(form, labelHere, label, 1) + "." + rest
}

// claims are all of a zone's.
type claims struct {
	names map[string]bool
	// unusual are the forms of those that name no record in a usual way.
	unusual []string
}

func findClaims(records []Record) claims {
	c := claims{names: map[string]bool{}}
	unexplained := map[string]bool{}
	for _, r := range records {
		if r.ByExternalDNS {
			c.names[r.Name], unexplained[r.Name] = true, !strings.HasPrefix(r.Name, "cname-")
		}
	}
	addressed := slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return len(r.Values) == 0 })
	for _, r := range addressed {
		for _, form := range usualForms(r.Values[0].Is6()) {
			delete(unexplained, claimName(form, r.Name))
		}
	}
	for claim, open := range unexplained {
		if form := likeliestForm(claim, addressed); open && form != "" && !slices.Contains(c.unusual, form) {
			c.unusual = append(c.unusual, form)
		}
	}
	slices.Sort(c.unusual)
	return c
}

// likeliestForm takes out of a claim's name the longest label that it can be about.
func likeliestForm(claim string, records []Record) (form string) {
	longest := 0
	for _, r := range records {
		label, rest, _ := strings.Cut(r.Name, ".")
		start, below := strings.CutSuffix(claim, "."+rest)
		switch at := strings.LastIndex(start, label); {
		case !below || len(label) <= longest:
		case at >= 0:
			form = start[:at] + labelHere + start[at+len(label):]
			longest = len(label)
		case label == "*":
			form = wildcardOnly + start // a wildcard's claim can have any word in the label's place
		}
	}
	return form
}

const wildcardOnly = "*"

// claimNames lists where a claim on the record could be.
func claimNames(r Record, unusual []string) (names []string) {
	for _, form := range slices.Concat(usualForms(r.Values[0].Is6()), unusual) {
		if form, special := strings.CutPrefix(form, wildcardOnly); !special || strings.HasPrefix(r.Name, "*.") {
			names = append(names, claimName(form, r.Name))
		}
	}
	return names
}

// isClaimed asks only for the names that a claim on the record could have, unless this pass has read the whole zone.
func (l *lister) isClaimed(ctx context.Context, zone Zone, r Record) (bool, error) {
	if all, read := l.claims[zone.Key]; read {
		return slices.ContainsFunc(claimNames(r, all.unusual), func(name string) bool { return all.names[name] }), nil
	}
	unusual, err := l.forms.Get(zone.Key, func() ([]string, error) { return l.pass.Ledger.ZoneNotes(ctx, zone.Key) })
	if err != nil {
		return false, err
	}
	for _, name := range claimNames(r, unusual) {
		if claimed, err := l.asked.Get(zone.Key+" "+name, func() (bool, error) { return l.HasClaim(ctx, zone, name) }); claimed || err != nil {
			return claimed, err
		}
	}
	return false, nil
}
