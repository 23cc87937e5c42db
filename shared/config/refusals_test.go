package config_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/config"
)

// refusal is a bad file with what its error must say.
type refusal struct {
	content string
	want    []string
}

func bad(content string, want ...string) refusal { return refusal{content, want} }

// refusals are bad for the code and for the schema alike.
func refusals() []refusal {
	return []refusal{
		bad("\nenforced: []", "line 2", `"enforced"`, "enforce, enforceIn, include"),
		bad("podcidrs: []", `"podcidrs"`, "podCIDRs"),
		bad("limits: {removals: 1}", `"limits.removals"`, "removalsPerHour, terminationsPerHour, callsPerSecond"),
		bad("aws: {region: us-east-2}", `"aws.region"`, "regions, vpcs, roles"),
		bad("azure: {tenant: x}", `"azure.tenant"`, "subscriptions, resourceGroups, endpoint, refresh"),
		bad("duplicates: {tags: []}", `"duplicates.tags"`, "identityTags, claimTag"),
		bad("clusters: [{name: prod}]", `"clusters.name"`, "id, kubeconfig"),
		bad("enforce: [dead-target]", append(catalog.Names(), `"dead-target"`)...),
		bad("enforce: dead-targets", "enforce must be a list"),
		bad("settle: 60", "settle", `"60"`, "s, m, h, d or w"),
		bad("grace: -5m", "grace", `"-5m"`),
		bad("grace: 30 minutes", "grace", `"30 minutes"`),
		bad("grace:", "grace needs a single value"),
		bad("unattributed: delete", `"delete"`, "report", "remove"),
		bad("podCIDRs: [10.244.0.0]", "podCIDRs", `"10.244.0.0"`),
		bad("podCIDRs: [0.0.0.0/0]", "podCIDRs", "default routes"),
		bad("ignore: [i-0abc]", "ignore", `"i-0abc"`, "12 hexadecimal digits"),
		bad("limits: 5", "limits", "removalsPerHour"),
		bad("limits: {removalsPerHour: -1}", "limits.removalsPerHour", "negative"),
		bad("limits: {terminationsPerHour: -1}", "limits.terminationsPerHour", "negative"),
		bad("limits: {terminationsPerHour: 1.5}", "limits.terminationsPerHour", `"1.5"`, "whole number"),
		bad("limits:\n  removalsPerHour: 2,000", "limits.removalsPerHour", `"2,000"`),
		bad("limits: {callsPerSecond: 0}", "limits.callsPerSecond", "above 0"),
		bad("limits: {callsPerSecond: fast}", "limits.callsPerSecond", `"fast"`),
		bad("aws: {regions: [us-east-2a]}", "aws.regions", `"us-east-2a"`),
		bad("aws:\n  vpcs:\n    -\n", "line 3", "aws.vpcs needs a single value"),
		bad("azure: {resourceGroups: [~]}", "azure.resourceGroups needs a single value"),
		bad(`aws: {vpcs: [""]}`, "aws.vpcs", "a VPC's ID"),
		bad("aws: {roles: [janitor]}", "aws.roles", `"janitor"`, "arn:aws:iam::"),
		bad("azure: {subscriptions: [Production]}", "azure.subscriptions", `"Production"`, "GUID"),
		bad("azure: {resourceGroups: [prod*]}", "azure.resourceGroups", `"prod*"`),
		bad(`azure: {endpoint: "http://management.invalid"}`, "azure.endpoint", "https"),
		bad("azure: {refresh: sometimes}", "azure.refresh", `"sometimes"`, "true or false"),
		bad(`duplicates: {identityTags: [" "]}`, "duplicates.identityTags", "empty"),
		bad("clusters: [{kubeconfig: file}]", "clusters", "needs an id"),
		bad("clusters: [prod]", "clusters", "id, kubeconfig"),
		bad("[enforce]", "enforce, enforceIn, include"),
	}
}

// refusalsBeyondTheSchema are faults of syntax, or need arithmetic that a schema cannot do.
func refusalsBeyondTheSchema() []refusal {
	return []refusal{
		bad("podCIDRs: [10.244.0.0/8]", "host bits", "10.0.0.0/8"),
		bad(`aws: {roles: ["arn:aws:iam::444455556666:role/a", "arn:aws:iam::444455556666:role/b"]}`, "444455556666 has two roles"),
		bad("limits: {callsPerSecond: .nan}", "above 0"),
		bad("limits: {removalsPerHour: 99999999999999999999}", "limits.removalsPerHour"),
		bad("grace: 1h\ngrace: 0s", "line 2", "grace is given twice"),
		bad("grace: 1h\n---\ngrace: 0s", "second document"),
		bad(`{"enforce": [`, "not YAML or JSON"),
		bad("aws:\n\tregions: []", "line 2", "not tabs"),
		bad("```yaml\naws:\n```", "remove the lines"),
		bad("aws:\ngrace:\u00a01h\nsettle: 1m", "no-break"),
		bad("enforce: &all [*all]", "enforce needs a single value"),
		bad("limits: !!null [removalsPerHour]", "limits", "keys and values"),
	}
}

func TestEveryMistakeIsNamedWithTheValidChoices(t *testing.T) {
	for _, r := range slices.Concat(refusals(), refusalsBeyondTheSchema()) {
		_, err := config.Parse(strings.NewReader(r.content))
		wantError(t, err, r.want...)
	}
}

func TestAHugeFileIsRefusedAndALongValueIsClipped(t *testing.T) {
	_, err := config.Parse(strings.NewReader(strings.Repeat("# filler\n", 1<<17)))
	wantError(t, err, "1 MiB")
	if _, err = config.Parse(strings.NewReader("grace: " + strings.Repeat("x", 5000))); err == nil || len(err.Error()) > 300 {
		t.Errorf("got %v", err)
	}
}

func TestAConfigurationWithNoScopeSaysHowToGiveOne(t *testing.T) {
	nothing, noSubscription := config.Default(), parse(t, "azure:\n")
	wantError(t, nothing.Check(), "--region", "--subscription")
	wantError(t, noSubscription.Check(), "azure.subscriptions")
}

func TestSinceIsADurationADateOrATimeAndNeverAGuess(t *testing.T) {
	now := time.Date(2026, time.March, 16, 12, 0, 0, 0, time.UTC)
	for value, ago := range map[string]time.Duration{
		"1h30m": 90 * time.Minute, " 7D ": 168 * time.Hour, "2w": 336 * time.Hour, "2026-03-16": 12 * time.Hour,
		"2026-03-16T12:00:00+02:00": 2 * time.Hour, "2026-03-16 11:00:00Z": time.Hour,
	} {
		if got, err := config.ParseSince(value, now); err != nil || now.Sub(got) != ago {
			t.Errorf("%q gave %s, %v", value, got, err)
		}
	}
	for _, value := range []string{"7", "-1d", "99999999w", "01/02/2026", "2026-03-17"} {
		_, err := config.ParseSince(value, now)
		wantError(t, err, value)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got: %v", part, err)
		}
	}
}
