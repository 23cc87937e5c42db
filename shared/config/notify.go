package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// Receiver is somewhere that the functions send their findings to.
type Receiver struct {
	// Type is slack, teams, pagerduty or cloudevents.
	Type string `yaml:"type"`
	// URL and Key are the values themselves, or a Secrets Manager ARN or a Key Vault secret's URL.
	URL string `yaml:"url"`
	Key string `yaml:"key"`
	// Outcomes, if empty, are failed and unknown for PagerDuty, and otherwise all but waiting, and a termination that is waiting.
	Outcomes []string `yaml:"outcomes"`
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
	const outcomes = "removed|would-remove|waiting|reported|blocked|unknown|failed"
	r.Outcomes, err = tidyList("outcomes", r.Outcomes, "^("+outcomes+")$", "one of "+strings.ReplaceAll(outcomes, "|", ", "))
	return err
}
