package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/deployment"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/kube"
)

// session is what the flags, the environment and any deployment add up to.
type session struct {
	*app
	// settings is the environment with a deployment's settings laid over it.
	settings   config.Env
	deployment *deployment.Deployment
	awsConfig  func() (sdk.Config, error)
	credential azcore.TokenCredential
	engine     *engine.Engine
	// location is where the state is, once it is open.
	location string

	aws      *aws.Cloud
	azure    *azure.Options
	clusters *kube.Clusters
}

// begin reads the deployment, if one is named. It needs no configuration, so that a broken one cannot stand in the way of a pause.
func (a *app) begin(ctx context.Context) (*session, error) {
	s := &session{app: a, settings: a.env, credential: azure.DefaultCredential()}
	s.engine = &engine.Engine{
		Clock: a.clock, Accounts: a.flags.accounts, Flags: a.flags.carried(), Progress: a.startProgress(),
		Notice: a.notice,
	}
	s.awsConfig = sync.OnceValues(func() (sdk.Config, error) {
		cfg, err := aws.Load(ctx, a.flags.profile)
		regions := a.flags.regions
		if len(regions) > 0 && !strings.EqualFold(regions[0], "all") && (cfg.Region == "" || a.flags.onLambda()) {
			cfg.Region = strings.ToLower(regions[0])
		}
		cfg.Region = cmp.Or(deployment.RegionIn(a.flags.stack+a.flags.function), cfg.Region)
		return cfg, err
	})
	var d deployment.Deployment
	switch {
	case a.flags.onLambda():
		cfg, err := s.awsConfig()
		if err == nil && a.flags.stack != "" {
			d, err = deployment.Stack(ctx, cfg, a.flags.stack)
		} else if err == nil {
			d, err = deployment.Function(ctx, cfg, a.flags.function)
		}
		if err != nil {
			return nil, err
		}
		// Advice is passed on to people whose default region is another.
		if len(a.flags.regions) == 0 && deployment.RegionIn(a.flags.stack+a.flags.function) == "" {
			s.engine.Flags = append(s.engine.Flags, "--region", cfg.Region)
		}
	case a.flags.app != "":
		// Only the endpoint of a sovereign cloud is wanted from the local configuration, if there is a usable one.
		own, _ := config.Load(a.flags.config, a.env)
		var err error
		if d, err = deployment.App(ctx, azure.Options{Credential: s.credential, Scope: managerOf(own), CallsPerSecond: 5, Clock: a.clock},
			s.storage(), a.flags.app); err != nil {
			return nil, err
		}
	default:
		return s, nil
	}
	s.deployment = &d
	s.settings = func(name string) (string, bool) {
		value, set := d.Settings[name]
		return value, set
	}
	return s, nil
}

func (s *session) storage() azure.Storage {
	return azure.Storage{Credential: s.credential, ConnectionString: s.env.Get("AZURE_STORAGE_CONNECTION_STRING")}
}

// configured reports whether anything but flags gives settings.
func (s *session) configured() bool {
	return s.flags.config != "" || s.settings.Get("JANITOR_CONFIG") != "" || s.deployment != nil
}

// loadConfig lays the flags over the configuration.
func (s *session) loadConfig() (config.Config, error) {
	c, err := config.Load(s.flags.config, s.settings)
	if err != nil {
		return c, err
	}
	// A function works in its own cloud alone, whatever else its configuration names.
	if s.flags.onLambda() {
		c.Azure = nil
	} else if s.flags.app != "" {
		c.AWS = nil
	}
	if err := s.flags.override(&c); err != nil {
		return c, err
	}
	inEnvironment := slices.ContainsFunc([]string{"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION"},
		func(name string) bool { return s.env.Get(name) != "" })
	if c.AWS == nil && c.Azure == nil && !s.configured() && inEnvironment {
		c.AWS = &config.AWS{}
	}
	return c, nil
}

// configure makes the clouds that are in scope.
func (s *session) configure() error {
	c, err := s.loadConfig()
	if err == nil {
		err = c.Check()
	}
	if err != nil {
		return err
	}
	// A cloud that --account leaves out entirely needs no credentials.
	if accounts := s.flags.accounts; len(accounts) > 0 && c.AWS != nil && c.Azure != nil {
		isSubscription := func(id string) bool { return strings.Contains(id, "-") }
		if !slices.ContainsFunc(accounts, isSubscription) {
			c.Azure = nil
		} else if !slices.ContainsFunc(accounts, func(id string) bool { return !isSubscription(id) }) {
			c.AWS = nil
		}
	}
	s.engine.Narrowed = len(s.flags.accounts)+len(s.flags.regions)+len(s.flags.subscriptions) > 0 &&
		len(s.flags.vpcs)+len(s.flags.groups) == 0
	var saved *kube.Saved
	if s.flags.machines != "" {
		if saved, err = kube.ReadSaved(s.flags.machines); err != nil {
			return err
		}
	}
	s.engine.Config, s.clusters = c, kube.New(c.Clusters, s.sources(), saved, s.clock)
	if c.AWS != nil {
		cfg, err := s.awsConfig()
		if err == nil {
			s.aws, err = aws.New(aws.Options{
				SDK: cfg, Scope: *c.AWS, CallsPerSecond: c.Limits.CallsPerSecond, Clock: s.clock, Clusters: s.clusters,
			})
		}
		if err != nil {
			return err
		}
		s.engine.Clouds = append(s.engine.Clouds, s.aws)
	}
	if c.Azure != nil {
		s.azure = &azure.Options{
			Credential: s.credential, Scope: *c.Azure, CallsPerSecond: c.Limits.CallsPerSecond, Clock: s.clock, Clusters: s.clusters,
		}
		s.engine.Clouds = append(s.engine.Clouds, azure.New(*s.azure))
	}
	return nil
}

func (s *session) sources() kube.Sources {
	return kube.Sources{
		SecretsManager: func(ctx context.Context, ref string) ([]byte, error) {
			cfg, err := s.homeConfig()
			if err != nil {
				return nil, err
			}
			return aws.ReadSecret(ctx, cfg, ref)
		},
		EKS: func(ctx context.Context, ref string) (kube.Access, error) {
			if s.aws != nil {
				return s.aws.EKS(ctx, ref)
			}
			cfg, err := s.homeConfig()
			if err != nil {
				return kube.Access{}, err
			}
			return aws.EKS(ctx, cfg, ref)
		},
		KeyVault: func(ctx context.Context, ref string) ([]byte, error) {
			return azure.ReadSecret(ctx, s.credential, policy.ClientOptions{}, ref)
		},
	}
}

// homeConfig is the SDK's configuration with a region, if the scope can give it one.
func (s *session) homeConfig() (sdk.Config, error) {
	cfg, err := s.awsConfig()
	if s.aws != nil {
		cfg.Region = s.aws.Home()
	}
	return cfg, err
}

// open gives a session with its configuration, clouds and state.
func (a *app) open(ctx context.Context) (*session, error) {
	s, err := a.begin(ctx)
	if err == nil {
		err = s.configure()
	}
	if err == nil {
		s.location, err = s.openState(ctx, false)
	}
	if err == nil {
		err = s.engine.CheckAccounts(ctx)
	}
	return s, err
}
