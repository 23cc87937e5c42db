package armid

import (
	"strings"
	"testing"
)

const set = "/subscriptions/S/resourceGroups/Nodes/providers/Microsoft.Compute/virtualMachineScaleSets/Web"

func parse(t *testing.T, text string) ID {
	t.Helper()
	id, ok := Parse(text)
	if !ok {
		t.Fatalf("%q does not parse", text)
	}
	return id
}

func TestEverySpellingHasTheSameKeyAndType(t *testing.T) {
	for _, text := range []string{set, strings.ToUpper(set), strings.ToLower(set), set + "/", set[1:]} {
		if id := parse(t, text); id.Key() != strings.ToLower(set) || id.Type() != ScaleSet {
			t.Errorf("%q: key %q, type %q", text, id.Key(), id.Type())
		}
	}
}

func TestPartsKeepTheirLetterCase(t *testing.T) {
	id := parse(t, set)
	if id.Subscription != "S" || id.Group != "Nodes" || id.Name() != "Web" || id.String() != set {
		t.Errorf("got %#v", id)
	}
}

func TestWhatIsNoResourceInAGroupIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "/", "/subscriptions/S", "/subscriptions/S/resourceGroups/Nodes",
		"/subscriptions/S/providers/Microsoft.Authorization/roleAssignments/a/b/c",
		set + "/virtualMachines", set + "/../Other", set + "/virtualMachines/.",
		strings.Replace(set, "Nodes", "", 1), strings.Replace(set, "providers", "things", 1),
		strings.Replace(set, "subscriptions", "tenants", 1),
	} {
		if id, ok := Parse(text); ok || id.Type() != "" || id.Name() != "" {
			t.Errorf("%q gave %#v", text, id)
		}
	}
}

func TestAChildLeadsBackToItsAncestors(t *testing.T) {
	id := parse(t, set+"/virtualMachines/3/networkInterfaces/nic")
	instance := id.Ancestor(2)
	if id.Top().String() != set || instance.Type() != Instance || instance.Name() != "3" || id.Ancestor(9).Key() != id.Key() {
		t.Errorf("top %s, instance %s, all %s", id.Top(), instance, id.Ancestor(9))
	}
}

func TestDerivingAnIDLeavesTheOthersAlone(t *testing.T) {
	first := parse(t, set+"/virtualMachines/1")
	top := first.Top()
	second, third := top.Child("virtualMachines", "2"), top.Child("virtualMachines", "3")
	if got := first.Name() + second.Name() + third.Name(); got != "123" {
		t.Errorf("the names are %s", got)
	}
}
