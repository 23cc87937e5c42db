package deployment

import (
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"cloudjanitor/shared/aws"
)

// RegionIn returns the region of a stack's or a function's ARN, and "" for a name.
func RegionIn(nameOrARN string) string {
	parsed, _ := arn.Parse(nameOrARN)
	return parsed.Region
}

func checkAccess(ctx context.Context, cfg sdk.Config, flag string) error {
	if cfg.Region == "" {
		return errors.New(flag + " needs a region: give an ARN, pass --region or set AWS_REGION")
	}
	return aws.CheckCredentials(ctx, cfg)
}

// Stack reads a CloudFormation stack of the configuration's region.
func Stack(ctx context.Context, cfg sdk.Config, name string) (Deployment, error) {
	if err := checkAccess(ctx, cfg, "--stack"); err != nil {
		return Deployment{}, err
	}
	out, err := cloudformation.NewFromConfig(cfg).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	if err != nil {
		return Deployment{}, fmt.Errorf("cannot read the stack %s in %s: %w", name, cfg.Region, aws.Explain(err))
	}
	values := map[string]string{}
	var created time.Time
	for _, stack := range out.Stacks {
		created = sdk.ToTime(stack.CreationTime)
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
		Role: values["RoleArn"], Since: created, Wiring: lambdaWiring{cfg, values["FunctionName"], values["QueueUrl"]}.check,
		Settings: map[string]string{
			"JANITOR_CONFIG": values["Config"], "JANITOR_STATE": values["State"], "JANITOR_ENFORCE": values["Enforced"],
			"JANITOR_INCLUDE": values["Included"], "JANITOR_DNS_ZONES": values["DnsZones"],
			"JANITOR_ORGANIZATION_ROLE": values["OrganizationRole"], "JANITOR_ORGANIZATION_UNITS": values["OrganizationUnits"],
			"JANITOR_REGIONS": values["Regions"], "JANITOR_ENFORCE_IN": values["EnforceIn"], "JANITOR_EXCLUDE": values["Exclude"],
		},
	}, nil
}

// Function reads a Lambda function of the configuration's region, whatever made it.
func Function(ctx context.Context, cfg sdk.Config, name string) (Deployment, error) {
	if err := checkAccess(ctx, cfg, "--function"); err != nil {
		return Deployment{}, err
	}
	out, err := lambda.NewFromConfig(cfg).GetFunctionConfiguration(ctx, &lambda.GetFunctionConfigurationInput{FunctionName: &name})
	if err != nil {
		return Deployment{}, fmt.Errorf("cannot read the function %s in %s: %w", name, cfg.Region, aws.Explain(err))
	}
	var settings map[string]string
	if env := out.Environment; env != nil && env.Error != nil {
		return Deployment{}, fmt.Errorf("cannot read the variables of the function %s, which may need kms:Decrypt: %s", name,
			sdk.ToString(env.Error.Message))
	} else if env != nil {
		settings = ownSettings(env.Variables)
	}
	if settings["JANITOR_STATE"] == "" {
		return Deployment{}, fmt.Errorf("the function %s has no variable JANITOR_STATE, so it is not a janitor", name)
	}
	changed, _ := time.Parse("2006-01-02T15:04:05-0700", sdk.ToString(out.LastModified)) // zero stands for unknown
	return Deployment{
		Settings: settings, Role: sdk.ToString(out.Role), Since: changed,
		Wiring: lambdaWiring{cfg, name, settings["JANITOR_QUEUE_URL"]}.check,
	}, nil
}
