// Package deployment reads the settings of a deployed janitor, so that the command line can act as one with it.
package deployment

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/internal/armid"
)

// Deployment is a stack or a function app.
type Deployment struct {
	// Settings are the JANITOR_ variables as the function has them.
	Settings map[string]string
	// Role is the function's role on AWS, and Principal its identity's object ID on Azure.
	Role, Principal string
	// Queues are the URLs of those that EventBridge sends to.
	Queues []string
}

// Stack reads a CloudFormation stack of the configuration's region.
func Stack(ctx context.Context, cfg sdk.Config, name string) (Deployment, error) {
	if cfg.Region == "" {
		return Deployment{}, errors.New("--stack needs the stack's region: pass --region or set AWS_REGION")
	}
	if err := aws.CheckCredentials(ctx, cfg); err != nil {
		return Deployment{}, err
	}
	out, err := cloudformation.NewFromConfig(cfg).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	if err != nil {
		return Deployment{}, fmt.Errorf("cannot read the stack %s in %s: %w", name, cfg.Region, aws.Explain(err))
	}
	values := map[string]string{}
	for _, stack := range out.Stacks {
		for _, p := range stack.Parameters {
			values[sdk.ToString(p.ParameterKey)] = sdk.ToString(p.ParameterValue)
		}
		for _, o := range stack.Outputs {
			values[sdk.ToString(o.OutputKey)] = sdk.ToString(o.OutputValue)
		}
	}
	if values["State"] == "" {
		return Deployment{}, fmt.Errorf("the stack %s has no output named State, so it is not a janitor or is not finished", name)
	}
	return Deployment{
		Role:   values["RoleArn"],
		Queues: slices.DeleteFunc([]string{values["QueueUrl"], values["DeadLettersUrl"]}, func(url string) bool { return url == "" }),
		Settings: map[string]string{
			"JANITOR_CONFIG": values["Config"], "JANITOR_STATE": values["State"], "JANITOR_ENFORCE": values["Enforced"],
			"JANITOR_INCLUDE": values["Included"], "JANITOR_DNS_ZONES": values["DnsZones"],
			"JANITOR_ORGANIZATION_ROLE": values["OrganizationRole"], "JANITOR_ORGANIZATION_UNITS": values["OrganizationUnits"],
			"JANITOR_REGIONS": values["Regions"], "JANITOR_ENFORCE_IN": values["EnforceIn"], "JANITOR_EXCLUDE": values["Exclude"],
		},
	}, nil
}

// App reads a function app's settings and identity.
func App(ctx context.Context, options azure.Options, resource string) (Deployment, error) {
	const version = "2023-12-01"
	id, ok := armid.Parse(resource)
	if !ok || id.Type() != "microsoft.web/sites" {
		return Deployment{}, fmt.Errorf("--app: %q is not a function app's resource ID, "+
			"such as /subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Web/sites/NAME", resource)
	}
	client, err := arm.NewClient("cloudjanitor", "v1.0.0", options.Credential, options.ARM())
	if err != nil {
		return Deployment{}, err
	}
	type identity struct{ PrincipalID string }
	var site struct {
		Identity struct {
			identity
			UserAssignedIdentities map[string]identity
		}
	}
	var settings struct{ Properties map[string]string }
	if _, err = azure.Read(ctx, client, http.MethodPost, id.String()+"/config/appsettings/list", version, &settings); err == nil {
		_, err = azure.Read(ctx, client, http.MethodGet, id.String(), version, &site)
	}
	if err != nil {
		return Deployment{}, fmt.Errorf("cannot read the app %s: %w", id.Name(), err)
	}
	d := Deployment{Principal: site.Identity.PrincipalID, Settings: map[string]string{}}
	for _, assigned := range site.Identity.UserAssignedIdentities {
		d.Principal = assigned.PrincipalID
	}
	for name, value := range settings.Properties {
		if strings.HasPrefix(name, "JANITOR_") {
			d.Settings[name] = value
		}
	}
	if d.Settings["JANITOR_STATE"] == "" {
		return Deployment{}, fmt.Errorf("the app %s has no setting JANITOR_STATE, so it is not a janitor", id.Name())
	}
	return d, nil
}
