package kube_test

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/sim"
)

const (
	secretARN = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:prod-AbCdEf"
	secretURL = "https://team.vault.invalid/secrets/prod"
)

// tap keeps the requests that pass to a world.
type tap struct {
	*sim.World
	requests []*http.Request
}

func (p *tap) RoundTrip(r *http.Request) (*http.Response, error) {
	p.requests = append(p.requests, r)
	return p.World.RoundTrip(r)
}

func (p *tap) lastToken() string {
	return strings.TrimPrefix(p.requests[len(p.requests)-1].Header.Get("Authorization"), "Bearer ")
}

// readThrough reads the Nodes by way of a kubeconfig setting, with the secret stored in both clouds.
func readThrough(t *testing.T, ref, secret string) (*tap, error) {
	t.Helper()
	p := &tap{World: newWorld()}
	p.Secrets[secretARN], p.Secrets["prod"] = secret, secret
	sources := kube.Sources{
		Transport: p,
		SecretsManager: func(ctx context.Context, ref string) ([]byte, error) {
			return aws.ReadSecret(ctx, sim.AWSConfig(p), ref)
		},
		EKS: func(ctx context.Context, ref string) (kube.Access, error) { return aws.EKS(ctx, sim.AWSConfig(p), ref) },
		KeyVault: func(ctx context.Context, ref string) ([]byte, error) {
			return azure.ReadSecret(ctx, sim.Credential{}, sim.AzureOptions(p), ref)
		},
	}
	nodes, err := kube.New([]config.Cluster{{ID: "prod", Kubeconfig: ref}}, sources, nil, p.Clock).View().Nodes(t.Context(), "prod")
	if err == nil && len(nodes) != 1 {
		t.Errorf("%s gave the Nodes %v", ref, nodes)
	}
	return p, err
}

func TestAKubeconfigWorksFromAFileAndFromEitherCloudHoweverItWasSaved(t *testing.T) {
	for form, content := range savedForms(kubeconfig("server: "+sim.Endpoint, "token: the-token")) {
		file := write(t, content)
		t.Setenv("HOME", filepath.Dir(file))
		refs := []string{file, "~/" + filepath.Base(file)}
		// Both clouds keep a secret as a JSON string, which cannot hold UTF-16.
		if !strings.HasPrefix(form, "UTF-16") {
			refs = append(refs, secretARN, secretURL, secretURL+"/0123abcd")
		}
		for _, ref := range refs {
			if p, err := readThrough(t, ref, content); err != nil || p.lastToken() != "the-token" {
				t.Errorf("%s from %s: %v", form, ref, err)
			}
		}
	}
}

func TestASecretIsReadInTheRegionOfItsARN(t *testing.T) {
	p, err := readThrough(t, secretARN, sim.Kubeconfig)
	must(t, err)
	if signature := p.requests[0].Header.Get("Authorization"); !strings.Contains(signature, "/eu-west-1/secretsmanager/") {
		t.Errorf("signed as %s", signature)
	}
}

func TestTheEKSTokenIsAPresignedIdentityCallBoundToTheCluster(t *testing.T) {
	for ref, region := range map[string]string{"eks:prod": sim.RegionName, "eks:eu-west-1/prod": "eu-west-1"} {
		p, err := readThrough(t, ref, "")
		must(t, err)
		encoded, prefixed := strings.CutPrefix(p.lastToken(), "k8s-aws-v1.")
		plain, err := base64.RawURLEncoding.DecodeString(encoded)
		must(t, err)
		signed, err := url.Parse(string(plain))
		must(t, err)
		q := signed.Query()
		if !prefixed || q.Get("Action") != "GetCallerIdentity" || q.Get("X-Amz-Expires") != "60" || q.Get("X-Amz-Signature") == "" ||
			q.Get("X-Amz-SignedHeaders") != "host;x-k8s-aws-id" || !strings.Contains(q.Get("X-Amz-Credential"), "/"+region+"/sts/") {
			t.Errorf("%s: the token holds %s", ref, plain)
		}
		if path := p.requests[0].URL.Path; path != "/clusters/prod" {
			t.Errorf("%s: described %s", ref, path)
		}
	}
}

func TestASecretMayNeedNoPlugInAndNoLocalFile(t *testing.T) {
	server, file := "server: "+sim.Endpoint, write(t, "local")
	for _, secret := range []string{
		kubeconfig(server, "exec: {apiVersion: client.authentication.k8s.io/v1, command: no-such-plug-in, interactiveMode: Never}"),
		kubeconfig(server, "auth-provider: {name: oidc}"),
		kubeconfig(server, "tokenFile: "+file),
		kubeconfig(server, "client-certificate: "+file),
		kubeconfig(server, "client-key: "+file),
		kubeconfig(server+", certificate-authority: "+file, "token: t"),
	} {
		p, err := readThrough(t, secretARN, secret)
		wantError(t, err, "in its secret", "local file")
		if p.Count("kube:nodes") > 0 {
			t.Errorf("the cluster was called with %s", secret)
		}
	}
}

func TestABadSourceIsNamedAndASecretIsNeverQuoted(t *testing.T) {
	for _, c := range []struct{ ref, secret, want string }{
		{filepath.Join(t.TempDir(), "missing"), "", "missing"},
		{write(t, ""), "", "current-context"},
		{"arn:aws:s3:::bucket", "", "not the ARN of a Secrets Manager secret"},
		{"eks:", "", "eks:NAME"},
		{"https://team.vault.invalid/keys/prod", "", "not a Key Vault secret's URL"},
		{secretARN, "", "ResourceNotFoundException"},
		{secretURL, "", "SecretNotFound"},
		{secretARN, "hunter2", "not a kubeconfig"},
		{secretURL, "users: hunter2", "not a kubeconfig"},
		{secretARN, `{"password": "hunter2"}`, "current-context"},
	} {
		if _, err := readThrough(t, c.ref, c.secret); err == nil || !strings.Contains(err.Error(), c.want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v, want %q", c.ref, err, c.want)
		}
	}
}

func TestAFunctionSaysThatItCannotReachTheOtherCloudsSecret(t *testing.T) {
	w := newWorld()
	_, err := kube.New([]config.Cluster{{ID: "prod", Kubeconfig: secretURL}}, kube.Sources{Transport: w}, nil,
		w.Clock).View().Nodes(t.Context(), "prod")
	wantError(t, err, secretURL, "cannot reach")
}
