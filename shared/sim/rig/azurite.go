//go:build integration

package rig

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"strconv"
	"testing"
)

// Azurite starts an empty Azurite and returns a connection string for its tables and queues.
func Azurite(t testing.TB) string {
	t.Helper()
	const account = "devstoreaccount1"
	key := base64.StdEncoding.EncodeToString([]byte("a key for tests only"))
	// The blob service cannot be turned off, and on its default port two tests would collide.
	ports := freePorts(t, 3)
	blob, queue, table := ports[0], ports[1], ports[2]
	cmd := exec.Command("azurite", "--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent",
		"--blobHost", loopback, "--blobPort", strconv.Itoa(blob),
		"--queueHost", loopback, "--queuePort", strconv.Itoa(queue),
		"--tableHost", loopback, "--tablePort", strconv.Itoa(table))
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Environ(), "AZURITE_ACCOUNTS="+account+":"+key)
	Start(t, cmd, Listening(queue, table))
	return fmt.Sprintf("DefaultEndpointsProtocol=http;AccountName=%[1]s;AccountKey=%[2]s;"+
		"TableEndpoint=http://%[3]s/%[1]s;QueueEndpoint=http://%[4]s/%[1]s",
		account, key, hostPort(table), hostPort(queue))
}
