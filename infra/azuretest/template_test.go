package azuretest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/catalog"
)

func mainBicep(t *testing.T) string { return read(t, root, "infra/main.bicep") }

// switchOf spells a rule's parameter: enforceStaleRoutes for stale-routes.
func switchOf(rule string) string {
	name := "enforce"
	for word := range strings.SplitSeq(rule, "-") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}

// The integration tests evaluate the functions that this one finds called.
func TestEnforcementAndRolesFollowTheSameParameters(t *testing.T) {
	main := mainBicep(t)
	_, writing := azureRules()
	var want []string
	for _, rule := range writing {
		want = append(want, "'"+rule+"': "+switchOf(rule))
	}
	same(t, "switches", captures(`(?m)^  (.+)$`, strings.Join(captures(`(?s)var switches = \{(.*?)\}`, main), "")), want)
	same(t, "roleNames", captures(`(?m)^var roleNames = (.+)$`, main), []string{
		"concat(grantedRoles(switches, refreshLoadBalancers), readingRoles(included))",
	})
	for use, value := range map[string]string{
		"JANITOR_ENFORCE": "enforceSetting(switches)",
		"JANITOR_INCLUDE": "enforceSetting(included)",
		"JANITOR_CONFIG": "string(janitorConfig(config, subscriptions, managementGroups, environment().resourceManager, " +
			"refreshLoadBalancers))",
	} {
		if got := captures(`(?m)^ +`+use+`: (.+)$`, main); !slices.Equal(got, []string{value}) {
			t.Errorf("%s is %v, want %s", use, got, value)
		}
	}
}

func TestOutOfTheBoxItOnlyReports(t *testing.T) {
	_, writing := azureRules()
	switches := []string{"refreshLoadBalancers", "resourceNotifications"}
	for _, rule := range catalog.Optional("azure") {
		switches = append(switches, strings.Replace(switchOf(rule.Name), "enforce", "include", 1))
	}
	for _, rule := range writing {
		switches = append(switches, switchOf(rule))
	}
	same(t, "the list of parameters that default to false", captures(`param (\w+) bool = false`, mainBicep(t)), switches)
	shipped := decode[struct {
		Parameters map[string]struct{ Value json.RawMessage }
	}](t, read(t, root, "infra/main.parameters.json")).Parameters
	for _, name := range switches {
		if value := string(shipped[name].Value); value != "false" && name != "resourceNotifications" {
			t.Errorf("main.parameters.json has %s at %q", name, value)
		}
	}
	if unknown := without(slices.Collect(maps.Keys(shipped)), captures(`(?m)^param (\w+)`, mainBicep(t))); len(unknown) > 0 {
		t.Errorf("main.parameters.json has %v, and the template does not", unknown)
	}
}

func TestTheTemplateSetsWhatTheHandlerAndTheTriggersRead(t *testing.T) {
	var settings []string
	for _, file := range bicepFiles(t) {
		settings = append(settings, captures(`(?m)^ +([A-Z]\w*_\w+):`, read(t, file))...)
	}
	needed := []string{"JANITOR_CONFIG", "JANITOR_ENFORCE", "AZURE_CLIENT_ID"}
	needed = append(needed, captures(`"(JANITOR_\w+)"`, read(t, root, "functions/azure/main.go"))...)
	for _, file := range glob(t, "functions/azure/*/function.json") {
		needed = append(needed, captures(`%(\w+)%`, read(t, file))...)
		for _, connection := range captures(`"connection": "(\w+)"`, read(t, file)) {
			needed = append(needed, connection+"__credential", connection+"__clientId")
		}
	}
	if missing := without(needed, settings); len(missing) > 0 {
		t.Errorf("no app setting is named %v", missing)
	}
}

func TestTheTemplateUsesTheDataThatTheseTestsCheck(t *testing.T) {
	for file, wanted := range map[string]string{
		"access.bicep":     "filter(loadJsonContent('roles.json'), role => contains(roleNames, role.name))",
		"events.bicep":     "loadJsonContent('filters.json')",
		"monitoring.bicep": "loadJsonContent('alerts.json')",
	} {
		if !strings.Contains(module(t, file), wanted) {
			t.Errorf("%s lacks %s", file, wanted)
		}
	}
}

func TestStorageHasNoKeysAndNothingAsksForOne(t *testing.T) {
	shared := captures(`(?s)var keylessStorage = \{(.*?)\}`, module(t, "names.bicep"))
	if len(shared) != 1 || !strings.Contains(shared[0], "allowSharedKeyAccess: false") {
		t.Error("shared keys are on")
	}
	for _, file := range bicepFiles(t) {
		made := captures(`(storageAccounts)@[\d-]+' =`, read(t, file))
		if len(made) != strings.Count(read(t, file), "properties: keylessStorage\n") {
			t.Errorf("%s makes an account with settings of its own", file)
		}
		if strings.Contains(read(t, file), "listKeys(") {
			t.Errorf("%s asks for a key", file)
		}
	}
}

func TestEveryParameterIsDocumented(t *testing.T) {
	documented := captures("(?m)^\\| `([a-z]+[A-Za-z]*)` \\|",
		strings.Join(captures(`(?s)## (?:Parameters|Enforce one rule)(.*?)\n## `, read(t, root, "docs/deploy-azure.md")), ""))
	same(t, "the table of parameters", documented, captures(`(?m)^param (\w+)`, mainBicep(t)))
}
