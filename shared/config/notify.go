package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Receiver is somewhere that the functions send their findings to.
type Receiver struct {
	// Type is slack, teams, pagerduty or cloudevents.
	Type string `yaml:"type"`
	// URL and Key are the values themselves, or a Secrets Manager ARN or a Key Vault secret's URL.
	URL string `yaml:"url"`
	Key string `yaml:"key"`
	// Outcomes, if empty, are all but waiting, and a termination that is waiting.
	// For PagerDuty they are then failed, and an unknown that two sweeps in a row find.
	Outcomes []string `yaml:"outcomes"`
	Only     Filter   `yaml:"only"`
}

// Filter picks the findings that fit each of its lists. An empty list fits all.
type Filter struct {
	Teams    []string `yaml:"teams"`
	Accounts []string `yaml:"accounts"`
	Rules    []string `yaml:"rules"`
}

// Admits compares teams in any letter case.
func (f Filter) Admits(team, account, rule string) bool {
	fits := func(list []string, value string) bool {
		return len(list) == 0 || slices.ContainsFunc(list, func(entry string) bool { return strings.EqualFold(entry, value) })
	}
	return fits(f.Teams, team) && fits(f.Accounts, account) && fits(f.Rules, rule)
}

func (f *Filter) check() (err error) {
	if f.Teams, err = tidyList("only.teams", f.Teams, `\S`, "a team's name"); err != nil {
		return err
	}
	if f.Accounts, err = Accounts("only.accounts", f.Accounts); err != nil {
		return err
	}
	given := len(f.Rules)
	if f.Rules, err = RuleNames(f.Rules); err != nil {
		return fmt.Errorf("only.rules: %w", err)
	} else if given > 0 && len(f.Rules) == 0 {
		return errors.New("only.rules names no rule; leave it out to hear of all")
	}
	return nil
}

// SecretIn returns aws or azure if the value points at a secret in that cloud, and otherwise "".
func SecretIn(value string) (cloud string) {
	switch {
	case strings.HasPrefix(value, "arn:") && strings.Contains(value, ":secretsmanager:"):
		return "aws"
	case regexp.MustCompile(`(?i)^https://[^/.]+\.vault\.[^/]+/secrets/[^/?]+(/[^/?]*)?$`).MatchString(value):
		return "azure"
	}
	return ""
}

// CheckURL refuses what is not an https URL. Its error does not repeat the value, which is a credential.
func CheckURL(value string) error {
	if u, err := url.Parse(value); err != nil || u.Scheme != "https" || u.Host == "" {
		return errors.New("is not an https URL")
	}
	return nil
}

func (r *Receiver) check() (err error) {
	r.Type = strings.ToLower(r.Type)
	switch r.Type {
	case "pagerduty":
		r.URL = cmp.Or(r.URL, "https://events.pagerduty.com/v2/enqueue")
		if r.Key == "" {
			return errors.New("pagerduty needs key, the integration's routing key")
		}
	case "slack", "teams":
		if r.Key != "" {
			return errors.New(r.Type + " takes no key: its URL is the credential")
		}
	case "cloudevents":
	default:
		return errors.New("type must be slack, teams, pagerduty or cloudevents")
	}
	if err := CheckURL(r.URL); err != nil && SecretIn(r.URL) == "" {
		return fmt.Errorf("url %w, a Secrets Manager ARN or a Key Vault secret's URL", err)
	}
	if err := r.Only.check(); err != nil {
		return err
	}
	const outcomes = "removed|would-remove|waiting|reported|blocked|unknown|failed"
	r.Outcomes, err = tidyList("outcomes", r.Outcomes, "^("+outcomes+")$", "one of "+strings.ReplaceAll(outcomes, "|", ", "))
	return err
}
