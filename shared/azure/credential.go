package azure

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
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

// Bearer names the identity in a token: a user, or else an object ID. The token is our own, so its signature needs no check.
func Bearer(token string) string {
	var claims struct {
		UPN, OID string
		// A guest has no UPN.
		UniqueName string `json:"unique_name"`
	}
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims) // a token that does not decode is simply not named
	}
	return cmp.Or(claims.UPN, claims.UniqueName, claims.OID, "the signed-in identity")
}
