// Package aws holds the janitor's readers, writers and rules for AWS.
package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	sdkconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/awscall"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/pace"
	"cloudjanitor/shared/kube"
)

// STS allows an account 600 calls a second, and a zone that is linked to every account takes a role in each at once.
const stsPerSecond, stsBurst = 200, 50

// Load reads the SDK's default configuration, for a named profile if one is given. It makes no call.
func Load(ctx context.Context, profile string) (sdk.Config, error) {
	cfg, err := sdkconfig.LoadDefaultConfig(ctx,
		sdkconfig.WithSharedConfigProfile(profile),
		sdkconfig.WithHTTPClient(awshttp.NewBuildableClient()),
		sdkconfig.WithAPIOptions([]func(*middleware.Stack) error{awscall.LimitWait}),
		sdkconfig.WithRetryer(retryer),
		sdkconfig.WithAppID("cloud-janitor"))
	if err != nil {
		return cfg, fmt.Errorf("cannot load the AWS configuration: %w", err)
	}
	return awscall.Guard(cfg), nil
}

// CheckCredentials says in one sentence what to set, if the SDK has no credentials.
func CheckCredentials(ctx context.Context, cfg sdk.Config) error {
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return credentialsError(err)
	}
	return nil
}

// Options are what a Cloud is made from.
type Options struct {
	SDK            sdk.Config
	Scope          config.AWS
	CallsPerSecond float64
	// Invocations, if above 1, is how many processes draw on the accounts' quotas at once. CallsPerSecond is already this one's share.
	Invocations int
	Clock       clock.Clock
	Clusters    *kube.Clusters
}

// Cloud is the accounts and regions in scope. It keeps its clients, and so its rate limits, from run to run.
type Cloud struct {
	options       Options
	organizations func() *organizations.Client

	mu sync.Mutex
	// own is nil until the caller's identity has been read.
	own     *member
	members map[string]*member
	sts     *sts.Client
	// accounts are those of the last listing, the caller's own first.
	accounts []string
}

// Account is an account with the identity that the janitor has in it.
type Account struct {
	ID, Principal string
	SDK           sdk.Config
}

// New makes no call. Without regions in the scope it takes the SDK's own.
func New(options Options) (*Cloud, error) {
	switch scope := &options.Scope; {
	case len(scope.Regions) == 0 && options.SDK.Region == "":
		return nil, errors.New("no AWS region is in scope: pass --region, set AWS_REGION or set aws.regions")
	case len(scope.Regions) == 0:
		scope.Regions = []string{options.SDK.Region}
	case scope.AllRegions():
		options.SDK.Region = cmp.Or(options.SDK.Region, "us-east-1")
	default:
		options.SDK.Region = cmp.Or(options.SDK.Region, scope.Regions[0])
	}
	options.SDK = awscall.Guard(options.SDK)
	c := &Cloud{options: options, members: map[string]*member{}}
	c.organizations = sync.OnceValue(func() *organizations.Client {
		return organizations.NewFromConfig(paced(options.SDK,
			pace.Even(options.Clock, min(options.CallsPerSecond, organizationsPerSecond))))
	})
	return c, nil
}

// Name implements engine.Cloud.
func (c *Cloud) Name() event.Cloud { return event.AWS }

// Home returns the region of the SDK's own configuration.
func (c *Cloud) Home() string { return c.options.SDK.Region }

// PlacesIn implements engine.Cloud. The caller's own account comes first.
// A role that cannot be assumed fails only its own account, at its first read.
func (c *Cloud) PlacesIn(d engine.Directory) (places []engine.Place, _ error) {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(d.Accounts)), func(id string) bool { return id == c.own.ID })
	accounts := append([]string{c.own.ID}, others...)
	c.mu.Lock()
	c.accounts = lists.Where(accounts, func(id string) bool { _, listed := d.Accounts[id]; return listed })
	c.mu.Unlock()
	for _, id := range accounts {
		for _, region := range d.Accounts[id] {
			places = append(places, c.member(id).inRegion(region))
		}
	}
	return places, nil
}

// Own returns the caller's account.
func (c *Cloud) Own(ctx context.Context) (Account, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.own != nil {
		return c.own.Account, nil
	}
	base := c.options.SDK
	if err := CheckCredentials(ctx, base); err != nil {
		return Account{}, err
	}
	c.sts = sts.NewFromConfig(paced(base, pace.PerMinute(c.options.Clock, 60*stsPerSecond/max(c.options.Invocations, 1), stsBurst)))
	identity, err := c.sts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return Account{}, Explain(err)
	}
	own, err := arn.Parse(sdk.ToString(identity.Arn))
	if err != nil {
		return Account{}, fmt.Errorf("sts:GetCallerIdentity gave no usable identity: %w", err)
	}
	c.own = newMember(c, Account{ID: own.AccountID, Principal: own.String(), SDK: base}, own.Partition)
	// The list of roles may include the janitor's own account, as a StackSet's does.
	c.members[own.AccountID] = c.own
	return c.own.Account, nil
}

// Principal implements engine.Cloud. The roles in other accounts are assumed by it.
func (c *Cloud) Principal(ctx context.Context) string {
	own, _ := c.Own(ctx)
	return own.Principal
}

// inScope returns the accounts that the configuration has in scope, as the last listing found them.
func (c *Cloud) inScope() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.accounts
}

// namedRoles maps accounts to their entries of aws.roles.
func (c *Cloud) namedRoles() map[string]string {
	roles := map[string]string{}
	for _, role := range c.options.Scope.Roles {
		if parsed, err := arn.Parse(role); err == nil {
			roles[parsed.AccountID] = role
		}
	}
	return roles
}

// Account returns one that a place belongs to.
func (c *Cloud) Account(id string) Account { return c.member(id).Account }

// member returns nil for an account in which the configuration gives the janitor no role. It follows Own.
func (c *Cloud) member(id string) *member {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.members[id] != nil {
		return c.members[id]
	}
	role := c.namedRoles()[id]
	if organization := c.options.Scope.Organization; role == "" && organization != nil {
		role = "arn:" + c.own.partition + ":iam::" + id + ":role/" + organization.Role
	}
	if role == "" {
		return nil
	}
	assumed := c.options.SDK.Copy()
	provider := stscreds.NewAssumeRoleProvider(c.sts, role, func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "cloud-janitor" })
	assumed.Credentials = sdk.NewCredentialsCache(provider, func(o *sdk.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	c.members[id] = newMember(c, Account{ID: id, Principal: role, SDK: assumed}, c.own.partition)
	return c.members[id]
}
