//go:build integration

package azuretest

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/rig"
	"cloudjanitor/shared/state/aztable"
)

// stageApp packages the function app for this machine, with ActivityLog on.
func stageApp(t *testing.T) string {
	dist := t.TempDir()
	cmd := exec.CommandContext(t.Context(), filepath.Join(root, "scripts/package.sh"), "azure")
	cmd.Env = append(cmd.Environ(), "DIST="+dist, "LOCAL=true", "ACTIVITY_LOG=true")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("packaging: %v\n%s", err, out)
	}
	return filepath.Join(dist, "azure")
}

// site is one deployment: the staged app, a new table and an empty queue on Azurite, and a simulated subscription.
type site struct {
	*sim.World
	t       *testing.T
	app     string
	env     []string
	queue   *azqueue.QueueClient
	records *engine.Engine
}

// newSite takes further members of the configuration, as JSON.
func newSite(t *testing.T, app, connection, members string) *site {
	s := &site{World: sim.New(clock.System{}), t: t, app: app}
	loopback, err := s.Listen(t.TempDir())
	must(t, err)
	t.Cleanup(loopback.Close)

	tables, err := aztables.NewServiceClientFromConnectionString(connection, nil)
	must(t, err)
	tableName := "t" + rand.Text()
	table := tables.NewClient(tableName)
	_, err = table.CreateTable(t.Context(), nil)
	must(t, err)
	s.records = &engine.Engine{Store: aztable.New(table, clock.System{})}

	s.queue, err = azqueue.NewQueueClientFromConnectionString(connection, s.trigger("Events").QueueName, nil)
	must(t, err)
	_, err = s.queue.Create(t.Context(), nil)
	must(t, err)
	_, err = s.queue.ClearMessages(t.Context(), nil)
	must(t, err)

	s.env = append(loopback.Env(),
		"AZURE_STORAGE_CONNECTION_STRING="+connection, "AZURE_CLIENT_ID=simulated", "WEBSITE_SITE_NAME=under-test",
		"JANITOR_STATE=aztable://"+captures(`AccountName=(\w+)`, connection)[0]+"/"+tableName,
		"JANITOR_QUEUE_URL="+s.queue.URL(), "JANITOR_ENFORCE="+poolRule,
		fmt.Sprintf(`JANITOR_CONFIG={"azure": {"subscriptions": [%q], "endpoint": %q}, %s}`, sim.Subscription, loopback.HTTPS.URL, members))
	return s
}

// start runs one more instance of the app, as the staged host.json says.
func (s *site) start() *host {
	declared := decode[struct {
		CustomHandler struct {
			Description struct{ DefaultExecutablePath string }
		}
		Extensions struct {
			Queues struct{ MessageEncoding string }
		}
	}](s.t, read(s.t, s.app, "host.json"))
	port := rig.FreePort(s.t)
	cmd := exec.Command(filepath.Join(s.app, declared.CustomHandler.Description.DefaultExecutablePath))
	cmd.Dir, cmd.Env = s.app, append([]string{fmt.Sprint("FUNCTIONS_CUSTOMHANDLER_PORT=", port)}, s.env...)
	rig.Start(s.t, cmd, rig.Listening(port))
	return &host{
		site: s, url: fmt.Sprint("http://127.0.0.1:", port),
		base64: strings.EqualFold(declared.Extensions.Queues.MessageEncoding, "base64"),
	}
}

// deadScaleSet makes a load balancer whose pool has a dead entry and a live one, and returns the event of the deletion.
func (s *site) deadScaleSet(n int) (pool *sim.Pool, deleted string) {
	s.Do(func() {
		old := s.Azure.AddScaleSet(fmt.Sprintf("aks-old%d-29012786-vmss", n), fmt.Sprintf("10.240.%d.4", n))
		live := s.Azure.AddVM(fmt.Sprint("live-", n), fmt.Sprintf("10.240.%d.10", n))
		pool = s.Azure.AddBalancer(fmt.Sprint("internal-", n)).AddPool("nodes", s.Azure.Members(old)[0], live)
		deleted = string(s.Azure.DeleteScaleSet(old).Event())
	})
	return pool, deleted
}

func (s *site) addresses(pool *sim.Pool) (list []string) {
	s.Do(func() { list = pool.Addresses() })
	return list
}
