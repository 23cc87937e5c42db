package config_test

import (
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"cloudjanitor/shared/config"
)

const fullYAML = `enforce: [dead-targets, stale-routes]
settle: 90s
grace: 1d
unattributed: remove
podCIDRs: [10.244.0.0/16, "fd00::/48"]
ignore: [0123456789ab]
limits:
  removalsPerHour: 100
  terminationsPerHour: 0
  callsPerSecond: 0.5
aws:
  regions: [us-east-2]
  vpcs: [vpc-0abc]
  roles: ["arn:aws:iam::444455556666:role/Janitor"]
azure:
  subscriptions: [abcdef00-0000-0000-0000-000000000000]
  resourceGroups: [mc_prod]
  endpoint: https://management.invalid
  refresh: true
duplicates:
  identityTags: [Role]
  claimTag: Keep
include: [orphan-disks]
exclude: [orphan-nodes]
enforceIn: [011122223333, ou-ab12-dev]
teamTags: [Squad]
interfaces:
  makers: [cilium]
dns:
  zones: [Z0ABC]
  lastValue: remove
clusters:
  - id: prod
    kubeconfig: eks:Prod
`

const fullJSON = `{
	"enforce": ["dead-targets", "stale-routes"], "settle": "90s", "grace": "1d", "unattributed": "remove",
	"podCIDRs": ["10.244.0.0\/16", "fd00::/48"], "ignore": ["0123456789ab"],
	"limits":{"removalsPerHour":100,"terminationsPerHour":0,"callsPerSecond":0.5},
	"aws": {"regions": ["us-east-2"], "vpcs": ["vpc-0abc"], "roles": ["arn:aws:iam::444455556666:role/Janitor"]},
	"azure": {"subscriptions": ["abcdef00-0000-0000-0000-000000000000"], "resourceGroups": ["mc_prod"],
  "endpoint": "https://management.invalid", "refresh": true},
	"duplicates": {"identityTags": ["Role"], "claimTag": "Keep"},
	"include": ["orphan-disks"], "interfaces": {"makers": ["cilium"]}, "dns": {"zones": ["Z0ABC"], "lastValue": "remove"},
	"exclude": ["orphan-nodes"], "enforceIn": ["011122223333", "ou-ab12-dev"], "teamTags": ["Squad"],
	"clusters": [{"id": "prod", "kubeconfig": "eks:Prod"}]
}`

func full() config.Config {
	return config.Config{
		Enforce: []string{"dead-targets", "stale-routes"}, Settle: 90 * time.Second, Grace: 24 * time.Hour, Unattributed: config.Remove,
		PodCIDRs: []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16"), netip.MustParsePrefix("fd00::/48")},
		Ignore:   []string{"0123456789ab"},
		Limits:   config.Limits{RemovalsPerHour: 100, CallsPerSecond: 0.5},
		AWS: &config.AWS{
			Regions: []string{"us-east-2"}, VPCs: []string{"vpc-0abc"}, Roles: []string{"arn:aws:iam::444455556666:role/Janitor"},
		},
		Azure: &config.Azure{
			Subscriptions: []string{"abcdef00-0000-0000-0000-000000000000"}, ResourceGroups: []string{"mc_prod"},
			Endpoint: "https://management.invalid", Refresh: true,
		},
		Duplicates: config.Duplicates{IdentityTags: []string{"Role"}, ClaimTag: "Keep", StopFirst: 24 * time.Hour},
		Include:    []string{"orphan-disks"}, Interfaces: config.Interfaces{Makers: []string{"cilium"}},
		DNS:     config.DNS{Zones: []string{"Z0ABC"}, LastValue: config.Remove},
		Exclude: []string{"orphan-nodes"}, EnforceIn: []string{"011122223333", "ou-ab12-dev"}, TeamTags: []string{"Squad"},
		Clusters: []config.Cluster{{ID: "prod", Kubeconfig: "eks:Prod"}},
	}
}

func parse(t *testing.T, content string) config.Config {
	t.Helper()
	c, err := config.Parse(strings.NewReader(content))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, content)
	}
	return c
}

func TestAFileAsPeopleSaveItGivesTheCleanFilesResult(t *testing.T) {
	untidy := strings.NewReplacer("dead-targets", "Dead-Targets", "us-east-2", "US-EAST-2", "abcdef00", "ABCDEF00", "mc_prod", "MC_Prod",
		"remove", "Remove", "1d", "1D", "0123456789ab", "0123456789AB", ".invalid", ".invalid/", "100", "0100")
	for syntax, clean := range map[string]string{"YAML": fullYAML, "JSON": fullJSON} {
		utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
			encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(clean) // the text is valid
			return encoded
		}
		for form, content := range map[string]string{
			"clean": clean, "byte-order mark": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"),
			"UTF-16LE": utf16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": utf16(unicode.BigEndian, unicode.UseBOM),
			"comments":         "# ours\n" + strings.ReplaceAll(clean, "\n", "  \n\n  # a note\n"),
			"document markers": "---\n" + strings.NewReplacer("\t", " ", `\/`, "/").Replace(clean) + "\n---\n",
			"untidy values":    untidy.Replace(clean),
		} {
			t.Run(syntax+"/"+form, func(t *testing.T) {
				if got := parse(t, content); !reflect.DeepEqual(got, full()) {
					t.Errorf("got %+v", got)
				}
			})
		}
	}
}

func TestWhatIsLeftOutKeepsItsDefault(t *testing.T) {
	for _, content := range []string{"", "# nothing yet\n", "---\n", "{}", "// nothing yet\n{}", "limits:\nduplicates: {}\nenforce:\n",
		"limits: {callsPerSecond: 5}"} {
		if got := parse(t, content); !reflect.DeepEqual(got, config.Default()) {
			t.Errorf("%q gave %+v", content, got)
		}
	}
}

func TestAnEmptySectionPutsItsCloudInScope(t *testing.T) {
	if c := parse(t, "aws:\n"); c.AWS == nil || c.Azure != nil || c.Check() != nil {
		t.Errorf("got %+v, %v", c, c.Check())
	}
}

func TestIDsThatLookLikeNumbersKeepTheirDigits(t *testing.T) {
	want := []string{"001234567012", "1234567890e1"}
	if got := parse(t, "ignore: ["+strings.Join(want, ", ")+"]").Ignore; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestScopeIsMatchedWholeAndAnEmptyListMeansAll(t *testing.T) {
	c, open := full(), parse(t, "aws:\nazure:\n")
	if !c.AWS.HasVPC("vpc-0abc") || c.AWS.HasVPC("vpc-0abcd") || !c.Azure.HasGroup("MC_PROD") || c.Azure.HasGroup("mc_prod2") {
		t.Error("a listed scope matches wrongly")
	}
	if !open.AWS.HasVPC("vpc-1") || !open.Azure.HasGroup("any") {
		t.Error("an empty scope is not all")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range append([]refusal{{content: fullYAML}, {content: fullJSON}}, append(refusals(), refusalsBeyondTheSchema()...)...) {
		f.Add(seed.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		c, err := config.Parse(strings.NewReader(content))
		if err != nil {
			if !reflect.DeepEqual(c, config.Config{}) {
				t.Fatalf("settings came with the error %v", err)
			}
			return
		}
		if c.Settle < 0 || c.Grace < 0 {
			t.Fatalf("accepted a negative wait: %+v", c)
		}
		// Check runs again once the flags are in, and may then object only to the scope.
		if err := c.Check(); err != nil && !strings.Contains(err.Error(), "in scope") {
			t.Fatalf("accepted, and then refused: %v", err)
		}
	})
}
