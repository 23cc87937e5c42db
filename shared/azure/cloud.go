// Package azure holds the janitor's readers, writers and rules for Azure.
package azure

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/kube"
)

// Options are what a Cloud is made from.
type Options struct {
	Credential     azcore.TokenCredential
	Scope          config.Azure
	CallsPerSecond float64
	Clock          clock.Clock
	Clusters       *kube.Clusters
	// SDK may set a transport and retries. Its zero value gives the network, and retries that suit a function.
	SDK policy.ClientOptions
}

// Cloud is the subscriptions in scope. It keeps its clients, and so its rate limits, from run to run.
type Cloud struct {
	options Options
	mu      sync.Mutex
	places  map[string]*place
	// principal is set once the credentials have worked.
	principal string
	// subscriptions are those of the last listing.
	subscriptions []string
}

// New makes no call.
func New(options Options) *Cloud { return &Cloud{options: options, places: map[string]*place{}} }

// Name implements engine.Cloud.
func (c *Cloud) Name() event.Cloud { return event.Azure }

// checkCredentials makes missing credentials one error, not one for each read.
func (c *Cloud) checkCredentials(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.principal != "" {
		return nil
	}
	token, err := c.options.Token(ctx)
	if err == nil {
		c.principal = Bearer(token.Token)
	}
	return err
}

// Principal implements engine.Cloud.
func (c *Cloud) Principal(ctx context.Context) string {
	_ = c.checkCredentials(ctx) // it stays empty
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.principal
}

// PlacesIn implements engine.Cloud. The subscriptions that the configuration names come first.
func (c *Cloud) PlacesIn(d engine.Directory) (places []engine.Place, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.subscriptions = lists.Distinct(slices.Concat(c.options.Scope.Subscriptions, slices.Sorted(maps.Keys(d.Accounts))))
	for _, subscription := range c.subscriptions {
		p := c.places[subscription]
		if p == nil {
			if p, err = newPlace(c, subscription); err != nil {
				return nil, err
			}
		}
		c.places[subscription] = p
		places = append(places, p)
	}
	return places, nil
}

// inScope returns the subscriptions that the configuration has in scope, as the last listing found them.
func (c *Cloud) inScope() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.subscriptions
}

// Token returns a token for Resource Manager.
func (o *Options) Token(ctx context.Context) (azcore.AccessToken, error) {
	return o.Credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{o.Scope.Endpoint + "/.default"}})
}

// ARM returns the options for a Resource Manager client. Clients made from one result share a rate limit.
func (o *Options) ARM() *arm.ClientOptions {
	options := o.SDK
	options.Cloud = cloud.Configuration{Services: map[cloud.ServiceName]cloud.ServiceConfiguration{
		cloud.ResourceManager: {Endpoint: o.Scope.Endpoint, Audience: o.Scope.Endpoint},
	}}
	options.Telemetry.ApplicationID = "cloud-janitor"
	if options.Retry.RetryDelay == 0 {
		options.Retry = policy.RetryOptions{MaxRetries: 3, RetryDelay: 400 * time.Millisecond, MaxRetryDelay: 20 * time.Second}
	}
	options.PerRetryPolicies = []policy.Policy{newPacing(o.Clock, o.CallsPerSecond)}
	// Registering a resource provider is a write that nobody asked for.
	return &arm.ClientOptions{ClientOptions: guarded(options, "Resource Manager", checkManagerReply), DisableRPRegistration: true}
}
