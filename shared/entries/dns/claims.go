package dns

import (
	"context"
	"slices"
	"strings"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
)

// external-dns claims the record LABEL.REST with a TXT record named a-LABEL.REST, or LABEL.REST itself, and can be set to put more
// before or after the label. A claim's form is its name with the label and the rest taken out, as in "txt.a-|".
const labelHere = "|"

// IsClaim reports whether a TXT value is one of external-dns's.
func IsClaim(value string) bool { return strings.Contains(value, "heritage=external-dns") }

func keptByExternalDNS() judge.Obstacle {
	return judge.Obstacle{
		Why:    "external-dns owns the record, and would put the value back",
		Advice: "Remove the value's source in the cluster, or find out why external-dns has not caught up.",
	}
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

// guess is one way to read a claim's name: as this form of this record's.
type guess struct{ form, record string }

// findClaims keeps every reading of a claim, since a record that is wrongly taken for external-dns's is only reported.
func findClaims(records []Record) claims {
	c := claims{names: map[string]bool{}}
	exists := map[string]bool{}
	for _, r := range records {
		if r.ByExternalDNS {
			c.names[r.Name] = true
		} else {
			exists[r.Name] = true
		}
	}
	guesses, uses := map[string][]guess{}, map[string]int{}
	for claim := range c.names {
		guesses[claim] = readClaim(claim, exists)
		for _, g := range guesses[claim] {
			uses[g.form]++
		}
	}
	// An event asks for each form, so a reading that no other claim bears out counts for its own record alone.
	forOne := map[string]string{}
	for claim, all := range guesses {
		for _, g := range all {
			if len(all) == 1 || uses[g.form] > 1 {
				c.unusual = append(c.unusual, g.form)
			} else {
				forOne[g.record] = max(forOne[g.record], claim)
			}
		}
	}
	for record, claim := range forOne {
		c.unusual = append(c.unusual, record+claimedBy+claim)
	}
	c.unusual = lists.SortedSet(c.unusual)
	return c
}

// readClaim returns nothing for a claim that names a record in a usual way.
func readClaim(claim string, exists map[string]bool) []guess {
	var wholeWord, withinWord, wildcard []guess
	for dot, character := range claim {
		if character != '.' {
			continue
		}
		start, rest := claim[:dot], claim[dot:]
		for _, at := range labelPositions(start) {
			record, form := start[at[0]:at[1]]+rest, start[:at[0]]+labelHere+start[at[1]:]
			switch {
			case !exists[record] || strings.Contains(start[at[0]:at[1]], "."):
			case slices.Contains([]string{"", "a-", "aaaa-", "cname-"}, strings.TrimSuffix(form, labelHere)):
				return nil
			case isBoundary(start, at[0]-1) && isBoundary(start, at[1]):
				wholeWord = append(wholeWord, guess{form, record})
			default:
				withinWord = append(withinWord, guess{form, record})
			}
		}
		if exists["*"+rest] && !strings.HasPrefix(claim, "cname-") {
			wildcard = append(wildcard, guess{wildcardOnly + start, "*" + rest}) // its claim can have any word in the label's place
		}
	}
	for _, guesses := range [][]guess{wholeWord, withinWord} {
		if len(guesses) > 0 {
			return guesses
		}
	}
	return wildcard
}

// labelPositions gives the bounds of each part of a name that can be the label. external-dns takes a prefix or a suffix and never both,
// so the label is at the end, or at the start after the record's type.
func labelPositions(name string) (bounds [][2]int) {
	for from := range len(name) {
		bounds = append(bounds, [2]int{from, len(name)})
	}
	for _, kind := range []string{"", "a-", "aaaa-"} {
		for to := len(kind) + 1; to < len(name) && strings.HasPrefix(name, kind); to++ {
			bounds = append(bounds, [2]int{len(kind), to})
		}
	}
	return bounds
}

func isBoundary(name string, at int) bool {
	return at < 0 || at >= len(name) || strings.ContainsRune("-._", rune(name[at]))
}

// A zone's notes hold forms, forms for wildcards alone, and single claims as RECORD=CLAIM.
const (
	wildcardOnly = "*"
	claimedBy    = "="
)

// claimNames lists where a claim on the record could be.
func claimNames(r Record, unusual []string) (names []string) {
	for _, form := range slices.Concat(usualForms(r.Values[0].Is6()), unusual) {
		if record, claim, single := strings.Cut(form, claimedBy); single {
			if record == r.Name {
				names = append(names, claim)
			}
		} else if form, special := strings.CutPrefix(form, wildcardOnly); !special || strings.HasPrefix(r.Name, "*.") {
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
		if claimed, err := l.asked.Get(zone.Key+" "+name, func() (bool, error) { return l.HasClaim(ctx, zone, name) }); claimed ||
			err != nil {
			return claimed, err
		}
	}
	return false, nil
}
