package azure

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"cloudjanitor/shared/text"
)

// DefaultCredential is the SDK's default chain, built at first use, with its failure put in one sentence.
func DefaultCredential() azcore.TokenCredential {
	options := &azidentity.DefaultAzureCredentialOptions{
		ClientOptions: policy.ClientOptions{PerRetryPolicies: []policy.Policy{limitWait("sign-in")}},
	}
	return chain(sync.OnceValues(func() (*azidentity.DefaultAzureCredential, error) {
		return azidentity.NewDefaultAzureCredential(options)
	}))
}

type chain func() (*azidentity.DefaultAzureCredential, error)

func (c chain) GetToken(ctx context.Context, options policy.TokenRequestOptions) (token azcore.AccessToken, err error) {
	credential, err := c()
	if err == nil {
		token, err = credential.GetToken(ctx, options)
	}
	if err == nil || ctx.Err() != nil {
		return token, err
	}
	sentence := "no Azure credentials work: run az login, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"
	if _, refused := errors.AsType[*azidentity.AuthenticationFailedError](err); refused {
		sentence += " (" + text.Clip(strings.Join(strings.Fields(err.Error()), " "), 400) + ")"
	}
	return token, text.Reword(sentence, err)
}
