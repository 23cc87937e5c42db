package main

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sts"

	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/state"
)

// whoAmI names the person behind a command that touches only the state: as the state's cloud knows them or, for a directory,
// as the cloud in scope does. A pause must not wait for that, so it falls back on the name on this machine.
func (s *session) whoAmI(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	where, _ := state.ParseWhere(s.location)
	c, _ := s.loadConfig() // a broken one names no cloud
	switch {
	case where.Scheme == state.DynamoDB, where.Scheme == "" && c.AWS != nil:
		cfg, err := s.awsConfig()
		if err != nil {
			break
		}
		cfg.Region = cmp.Or(cfg.Region, where.Region)
		if cfg.Region == "" && c.AWS != nil && len(c.AWS.Regions) > 0 && !c.AWS.AllRegions() {
			cfg.Region = c.AWS.Regions[0]
		}
		identity, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
		if err == nil && identity.Arn != nil {
			return *identity.Arn
		}
	case where.Scheme == state.AzureTable && s.env.Get("AZURE_STORAGE_CONNECTION_STRING") == "", c.Azure != nil:
		options := azure.Options{Credential: s.credential, Scope: managerOf(c)}
		if token, err := options.Token(ctx); err == nil {
			return azure.Bearer(token.Token)
		}
	}
	return s.localUser()
}

// managerOf keeps only the endpoint of a configuration's Azure scope, which tells a sovereign cloud.
func managerOf(c config.Config) config.Azure {
	return config.Azure{Endpoint: cmp.Or(cmp.Or(c.Azure, &config.Azure{}).Endpoint, "https://management.azure.com")}
}

func (a *app) localUser() string {
	name := cmp.Or(a.env.Get("USER"), a.env.Get("USERNAME"))
	if current, err := user.Current(); name == "" && err == nil {
		name = current.Username
	}
	host, _ := os.Hostname() // a name alone will do
	return strings.Trim(cmp.Or(name, "someone")+"@"+host, "@")
}
