package config_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/config"
)

func TestASettingThatWasCutShortOrWouldBeIgnoredIsRefused(t *testing.T) {
	wrapped := base64.StdEncoding.EncodeToString([]byte("grace: 1h\nsettle: 2m\n" + strings.Repeat("#", 40) +
		"\naws: {vpcs: [vpc-0abc]}\n"))[:76]
	for _, c := range []struct{ name, value, want string }{
		{"JANITOR_CONFIG", "aws:", "cut it at a space"},
		{"JANITOR_CONFIG", "protectTags:", "cut it at a space"},
		{"JANITOR_CONFIG", "grace: 1h\nprotectTags:", "cut it at a space"},
		{"JANITOR_CONFIG", "base64:" + wrapped, "first line alone"},
		{"JANITOR_CONFIG", "protectTags: [env!=dev]", "cannot be negated"},
		{"JANITOR_ORGANIZATION_UNITS", "ou-ab12-prod0001", "none is in scope"},
	} {
		_, err := config.Load("", variables{c.name: c.value}.lookUp)
		wantError(t, err, c.want)
	}
}

func TestUnitsFromTheEnvironmentLimitTheConfigurationsOrganization(t *testing.T) {
	c, err := config.Load("", variables{
		"JANITOR_CONFIG": "aws: {organization: {role: janitor}}", "JANITOR_ORGANIZATION_UNITS": "ou-ab12-prod0001",
	}.lookUp)
	if err != nil || !slices.Equal(c.AWS.Organization.Units, []string{"ou-ab12-prod0001"}) {
		t.Errorf("got %+v, %v", c.AWS, err)
	}
}

func TestNoSlipOfOneCharacterPutsASecretInAnError(t *testing.T) {
	const key, hook = "9f8e7d6c5b4a39281706f5e4d3c2b1a0", "T0A1B2/B0C3D4/x7Kq9ZtV3mWp"
	const url = "https://hooks.invalid/services/" + hook
	refused := 0
	for _, whole := range []string{
		"notify: [{type: pagerduty, key: " + key + "}, {type: slack, url: " + url + "}]",
		"notify:\n- type: pagerduty\n  key: " + key + "\n- type: slack\n  url: " + url + "\ngrace: 1h\n",
		`{"notify":[{"type":"pagerduty","key":"` + key + `"},{"type":"slack","url":"` + url + `"}]}`,
	} {
		for at := range len(whole) {
			for _, instead := range []string{"", " ", "\n", ",", ":", "*", "&", "!", "[", `"`} {
				_, err := config.Load("", variables{"JANITOR_CONFIG": whole[:at] + instead + whole[at+1:]}.lookUp)
				if err == nil {
					continue
				}
				refused++
				for _, part := range []string{key[:10], key[22:], hook[14:]} {
					if strings.Contains(err.Error(), part) {
						t.Fatalf("%q at %d of %q: %v", instead, at, whole, err)
					}
				}
			}
		}
	}
	if refused < 1000 {
		t.Errorf("only %d were refused", refused)
	}
}
