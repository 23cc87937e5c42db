package deployment

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

// appWiring is a function app as it was read.
type appWiring struct {
	client   *arm.Client
	storage  azure.Storage
	id       armid.ID
	state    string
	settings map[string]string
}

func (w appWiring) check(ctx context.Context) []report.Check {
	var c checks
	off := slices.DeleteFunc([]string{"Events", "Sweep"}, func(function string) bool {
		return !slices.Contains([]string{"true", "1"}, strings.ToLower(w.settings["AzureWebJobs."+function+".Disabled"]))
	})
	switch {
	case strings.EqualFold(w.state, "Stopped"):
		c.fail("the app", "it is stopped", "To start it, run "+text.Command("az", "functionapp", "start", "--ids", w.id.String())+".")
	case len(off) > 0:
		c.fail("the app", "these functions are disabled: "+strings.Join(off, ", "), "Deploy again, which resets its settings.")
	default:
		c.pass("the app", "neither it nor one of its functions is turned off")
	}
	if url := w.settings["JANITOR_QUEUE_URL"]; url != "" {
		w.checkEvents(ctx, &c)
		w.checkPoison(ctx, &c, url)
	}
	return c
}

// checkEvents looks at the app's own subscription, which every deployment watches.
func (w appWiring) checkEvents(ctx context.Context, c *checks) {
	const name, version = "the event subscription", "2022-06-15"
	type resource struct {
		ID, Name   string
		Properties struct{ TopicType, ProvisioningState string }
	}
	subscription := "/subscriptions/" + w.id.Subscription
	topics, err := azure.List[resource](ctx, w.client, subscription+"/providers/Microsoft.EventGrid/systemTopics", version)
	var deliveries []resource
	if at := slices.IndexFunc(topics, func(t resource) bool {
		return strings.EqualFold(t.Properties.TopicType, "Microsoft.Resources.Subscriptions")
	}); err == nil && at >= 0 {
		deliveries, err = azure.List[resource](ctx, w.client, topics[at].ID+"/eventSubscriptions", version)
	}
	wanted := w.id.Name() + "-changes"
	switch {
	case err != nil:
		c.unread(name, err)
	case slices.ContainsFunc(deliveries, func(d resource) bool {
		return strings.EqualFold(d.Name, wanted) && d.Properties.ProvisioningState != "Failed"
	}):
		c.pass(name, wanted+" is on the subscription's system topic")
	default:
		c.fail(name, wanted+" is missing from the subscription's system topic, or has failed, so only sweeps find anything",
			"Deploy again.")
	}
}

func (w appWiring) checkPoison(ctx context.Context, c *checks, url string) {
	const name = "the poison queue"
	poison, err := w.storage.Queue(strings.TrimRight(url, "/") + "-poison")
	var messages int
	if err == nil {
		messages, err = poison.Length(ctx)
	}
	switch {
	case err != nil:
		c.unread(name, err)
	case messages == 0:
		c.pass(name, "it is empty")
	default:
		c.fail(name, fmt.Sprintf("it holds about %s that failed five times", text.Count(messages, "message")),
			"Find the cause in the app's log and mend it. Then move them back, as docs/deploy-azure.md shows.")
	}
}
