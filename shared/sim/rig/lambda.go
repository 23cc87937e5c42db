//go:build integration

package rig

import (
	"bytes"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
)

// Build compiles one of the module's programs, such as cmd/janitor, and returns its path.
func Build(t testing.TB, program string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), filepath.Base(program))
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", path, "cloudjanitor/"+program).CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return path
}

// Lambda runs a function under AWS's runtime emulator, with no variable of the test's own, and returns the way to invoke it.
func Lambda(t testing.TB, bootstrap string, env []string) (invoke func(payload []byte) string) {
	t.Helper()
	ports := freePorts(t, 2)
	cmd := exec.Command("aws-lambda-rie", "--runtime-interface-emulator-address", hostPort(ports[0]),
		"--runtime-api-address", hostPort(ports[1]), bootstrap)
	cmd.Env = env
	Start(t, cmd, Listening(ports[0]))
	return func(payload []byte) string {
		t.Helper()
		url := "http://" + hostPort(ports[0]) + "/2015-03-31/functions/function/invocations"
		response, err := http.Post(url, "application/json", bytes.NewReader(payload)) //nolint:gosec // the emulator's own address
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		return string(reply)
	}
}
