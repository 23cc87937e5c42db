package azure

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"
)

// ReadSecret reads one by its Key Vault URL, with or without a version.
func ReadSecret(ctx context.Context, credential azcore.TokenCredential, options policy.ClientOptions, ref string) ([]byte, error) {
	u, err := url.Parse(ref)
	var path []string
	if err == nil {
		path = strings.Split(strings.Trim(u.Path, "/"), "/")
	}
	if len(path) < 2 || len(path) > 3 || path[0] != "secrets" {
		return nil, fmt.Errorf("%q is not a Key Vault secret's URL, such as https://VAULT.vault.azure.net/secrets/NAME", ref)
	}
	client, err := azsecrets.NewClient("https://"+u.Host, credential, &azsecrets.ClientOptions{
		ClientOptions: guarded(options, "Key Vault", checkVaultReply),
	})
	if err != nil {
		return nil, err
	}
	got, err := client.GetSecret(ctx, path[1], append(path, "")[2], nil)
	if a, answered := answerIn(err); answered {
		return nil, fmt.Errorf("the Key Vault refused the secret %s (%d %s); it must exist, "+
			"and the identity needs the role Key Vault Secrets User", path[1], a.status, a.causes[0].Code)
	}
	return []byte(value(got.Value)), Explain(err)
}
