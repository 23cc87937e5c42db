//go:build integration

package azuretest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAReleaseIsDeployedWithNeitherGoNorCoreTools(t *testing.T) {
	c := newCheckout(t)
	for _, name := range []string{"bin/func", "bin/go", "bin/zip", "scripts/package.sh", "functions"} {
		must(t, os.RemoveAll(filepath.Join(c.dir, name)))
	}
	c.write("azure.zip", "")
	flags := []string{"--location", "westeurope", "--package", filepath.Join(c.dir, "azure.zip")}
	if said, err := c.run(flags...); err != nil || len(c.calls("az functionapp deployment source config-zip --ids the-appId")) != 1 {
		t.Errorf("it gave %v and said %s", err, said)
	}

	// With no checkout to read, the script has its own list of the functions.
	c.parameters(`"eventHub": {"value": "/subscriptions/first/hub"}`)
	c.write("reply-rest", listing())
	said, _ := c.run(flags...)
	_, missed, _ := strings.Cut(said, "does not list these functions")
	for _, file := range glob(t, "functions/azure/*/function.json") {
		if !strings.Contains(missed, filepath.Base(filepath.Dir(file))) {
			t.Errorf("it does not miss %s: %s", file, said)
		}
	}
}
