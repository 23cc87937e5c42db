package sim

import (
	"context"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// Endpoint is where clients in this process think that they call. No name under .invalid resolves.
const Endpoint = "https://simulator.invalid"

// Kubeconfig reaches the simulated cluster.
const Kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "c", "users": [{"name": "u", "user": {"token": "simulated"}}],
 "clusters": [{"name": "c", "cluster": {"server": "` + Endpoint + `"}}],
	"contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}]}`

// AWSConfig sends the SDK's calls through transport, which is a World or wraps one.
// Retries do not wait, and no credential chain is consulted.
func AWSConfig(transport http.RoundTripper) aws.Config {
	return aws.Config{
		Region: RegionName, BaseEndpoint: aws.String(Endpoint), HTTPClient: &http.Client{Transport: transport},
		Credentials: credentials.NewStaticCredentialsProvider("AKIASIMULATED", "simulated", ""),
		Retryer: func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.RateLimiter = ratelimit.None
				o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
			})
		},
	}
}

// AzureOptions does the same for the Azure SDK.
func AzureOptions(transport http.RoundTripper) policy.ClientOptions {
	return policy.ClientOptions{
		Transport: &http.Client{Transport: transport}, Retry: policy.RetryOptions{
			MaxRetries: 2, RetryDelay: time.Nanosecond, MaxRetryDelay: time.Microsecond,
		},
	}
}

// Credential is an Azure credential that asks nobody.
type Credential struct{}

// GetToken implements azcore.TokenCredential.
func (Credential) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: "simulated", ExpiresOn: time.Date(2200, time.January, 1, 0, 0, 0, 0, time.UTC)}, nil
}
