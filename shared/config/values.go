package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloudjanitor/shared/catalog"
)

// ParseDuration reads Go's durations, and whole days and weeks: 90s, 1h30m, 7d, 2w.
func ParseDuration(value string) (time.Duration, error) {
	const day = 24 * time.Hour
	plain := strings.ToLower(strings.TrimSpace(value))
	for suffix, unit := range map[string]time.Duration{"d": day, "w": 7 * day} {
		if digits, ok := strings.CutSuffix(plain, suffix); ok {
			if n, err := strconv.ParseUint(digits, 10, 12); err == nil {
				return time.Duration(n) * unit, nil
			}
		}
	}
	d, err := time.ParseDuration(plain)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%s is not a duration; give a number and a unit (s, m, h, d or w), such as 90s or 30m", quote(value))
	}
	return d, nil
}

// ParseSince reads a duration before now, a date (UTC) or an RFC 3339 time.
func ParseSince(value string, now time.Time) (time.Time, error) {
	if d, err := ParseDuration(value); err == nil {
		return now.Add(-d), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339, time.DateTime, "2006-01-02 15:04:05Z"} {
		t, err := time.Parse(layout, strings.TrimSpace(value))
		if err != nil {
			continue
		}
		if t.After(now) {
			return time.Time{}, fmt.Errorf("since: %s is in the future", quote(value))
		}
		return t.UTC(), nil
	}
	return time.Time{}, fmt.Errorf("since: %s is neither a duration (90m, 7d, 2w) nor a date (2026-03-31)", quote(value))
}

// ParsePrefix reads a CIDR range. Host bits are refused: 10.244.0.0/8 is more likely a slip than a wish for all of 10/8.
func ParsePrefix(value string) (netip.Prefix, error) {
	p, err := netip.ParsePrefix(strings.TrimSpace(value))
	switch {
	case err != nil:
		return netip.Prefix{}, fmt.Errorf("%s is not a range such as 10.244.0.0/16", quote(value))
	case p.Bits() == 0:
		return netip.Prefix{}, fmt.Errorf("%s would take in default routes; give the pods' own range", quote(value))
	case p != p.Masked():
		return netip.Prefix{}, fmt.Errorf("%s has host bits set; the range of that length is %s", quote(value), p.Masked())
	}
	return p, nil
}

// RuleNames checks and tidies a list of rules. Blanks and "none" are dropped, so that a template can join optional names.
func RuleNames(given []string) ([]string, error) {
	var names []string
	for i, name := range given {
		tidy := strings.ToLower(strings.TrimSpace(name))
		switch {
		case tidy == "" || tidy == "none" || slices.Contains(names, tidy):
		case slices.Contains(catalog.Names(), tidy):
			names = append(names, tidy)
		default:
			which := cmp.Or(quoteIfPlain(name), fmt.Sprint("in entry ", i+1))
			return nil, fmt.Errorf("unknown rule %s; the rules are %s", which, strings.Join(catalog.Names(), ", "))
		}
	}
	return names, nil
}

// FindingIDs checks and tidies a list of finding IDs.
func FindingIDs(key string, given []string) ([]string, error) {
	return tidyList(key, given, `^[0-9a-f]{12}$`, "a finding's ID, which has 12 hexadecimal digits")
}

// Accounts checks and tidies a list of AWS accounts and Azure subscriptions.
func Accounts(key string, given []string) ([]string, error) {
	return tidyList(key, given, `^\d{12}$|`+guid, "an AWS account's 12 digits or an Azure subscription's ID")
}
