package aws

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"cloudjanitor/shared/kube"
)

// ReadSecret reads one from Secrets Manager, in the region that its ARN names.
func ReadSecret(ctx context.Context, cfg sdk.Config, ref string) ([]byte, error) {
	parsed, err := arn.Parse(ref)
	if err != nil || parsed.Service != "secretsmanager" {
		return nil, fmt.Errorf("%q is not the ARN of a Secrets Manager secret", ref)
	}
	cfg.Region = parsed.Region
	out, err := secretsmanager.NewFromConfig(cfg).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &ref})
	if err != nil {
		return nil, Explain(err)
	}
	return append([]byte(sdk.ToString(out.SecretString)), out.SecretBinary...), nil
}

// EKS also reaches eks:ACCOUNT/REGION/NAME, and eks: with a cluster's ARN, as the janitor's role in that account.
// A name alone is never looked for in other accounts: several may have a cluster of that name.
func (c *Cloud) EKS(ctx context.Context, ref string) (kube.Access, error) {
	parts := strings.Split(strings.TrimPrefix(ref, "eks:"), "/")
	if parsed, err := arn.Parse(parts[0]); err == nil && len(parts) == 2 {
		parts = []string{parsed.AccountID, parsed.Region, parts[1]}
	}
	if len(parts) != 3 {
		return EKS(ctx, c.options.SDK, ref)
	}
	if _, err := c.Own(ctx); err != nil {
		return kube.Access{}, err
	}
	m := c.member(parts[0])
	if m == nil {
		return kube.Access{}, fmt.Errorf("%q is in an account that neither aws.roles nor aws.organization gives a role in", ref)
	}
	return EKS(ctx, m.SDK, "eks:"+parts[1]+"/"+parts[2])
}

// EKS reaches eks:NAME, or eks:REGION/NAME, as the caller's own IAM identity.
func EKS(ctx context.Context, cfg sdk.Config, ref string) (kube.Access, error) {
	name := strings.TrimPrefix(ref, "eks:")
	if region, rest, found := strings.Cut(name, "/"); found {
		cfg.Region, name = region, rest
	}
	if name == "" || cfg.Region == "" {
		return kube.Access{}, fmt.Errorf("%q needs a cluster's name and a region: give eks:NAME with a region in scope, or eks:REGION/NAME",
			ref)
	}
	out, err := eks.NewFromConfig(cfg).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
	if err != nil {
		return kube.Access{}, Explain(err)
	}
	if out.Cluster == nil || sdk.ToString(out.Cluster.Endpoint) == "" || out.Cluster.CertificateAuthority == nil {
		return kube.Access{}, fmt.Errorf("the EKS cluster %s has no endpoint yet", name)
	}
	ca, err := base64.StdEncoding.DecodeString(sdk.ToString(out.Cluster.CertificateAuthority.Data))
	if err != nil {
		return kube.Access{}, fmt.Errorf("the certificate authority of the EKS cluster %s: %w", name, err)
	}
	// The token is a presigned GetCallerIdentity that is bound to the cluster's name. EKS makes the call to learn who we are.
	signed, err := sts.NewPresignClient(sts.NewFromConfig(cfg)).PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{},
		sts.WithPresignClientFromClientOptions(sts.WithAPIOptions(smithyhttp.SetHeaderValue("x-k8s-aws-id", name),
			smithyhttp.SetHeaderValue("X-Amz-Expires", "60"))))
	if err != nil {
		return kube.Access{}, Explain(err)
	}
	return kube.Access{
		Server: *out.Cluster.Endpoint, CA: ca, Token: "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(signed.URL)),
	}, nil
}
