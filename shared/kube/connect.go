package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"cloudjanitor/shared/textio"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

const maxKubeconfig = 8 << 20

// Access is a way into a cluster: a server with its authority and a token.
type Access struct {
	Server string
	CA     []byte
	Token  string
}

// Sources fetch what a kubeconfig setting points at. One that is nil is not available in this program.
type Sources struct {
	SecretsManager, KeyVault func(ctx context.Context, ref string) ([]byte, error)
	EKS                      func(ctx context.Context, ref string) (Access, error)
	// OneCloud is for a function, which leaves out the clusters whose source is in the other cloud.
	OneCloud bool
	// Transport, if set, carries the requests in place of the network.
	Transport http.RoundTripper
}

// connection is one view's way into one API server.
type connection struct {
	rest rest.Interface
	// secrets must not reach an error.
	secrets []string
	// groups are the server's, once a 404 has had to be confirmed.
	groups *metav1.APIGroupList
}

func (s Sources) connect(ctx context.Context, ref string) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*pageTimeout)
	defer cancel()
	config, err := s.restConfig(ctx, ref)
	if err != nil {
		return nil, err
	}
	config.UserAgent = "cloud-janitor"
	config.QPS = 20
	config.Burst = 40
	config.WarningHandler = rest.NoWarnings{}
	if s.Transport != nil {
		config.WrapTransport = func(http.RoundTripper) http.RoundTripper { return s.Transport }
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return limitedAnswers{next} })
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return nil, fmt.Errorf("its kubeconfig: %w", kubeconfigMistake(err))
	}
	return &connection{rest: client, secrets: secretsOf(config)}, nil
}

// lacks reports whether a reference names a source that this program does not have.
func (s Sources) lacks(ref string) bool {
	return strings.HasPrefix(ref, "arn:") && s.SecretsManager == nil || strings.HasPrefix(ref, "eks:") && s.EKS == nil ||
		strings.HasPrefix(ref, "https://") && s.KeyVault == nil
}

func (s Sources) leavesOut(ref string) bool { return s.OneCloud && s.lacks(ref) }

func (s Sources) restConfig(ctx context.Context, ref string) (*rest.Config, error) {
	switch {
	case ref == "":
		return nil, errors.New("it has no kubeconfig: set one, or pass --machines")
	case s.lacks(ref):
		return nil, fmt.Errorf("its kubeconfig, %s, is in a cloud that this function cannot reach", ref)
	case strings.HasPrefix(ref, "arn:"):
		return fromSecret(s.SecretsManager(ctx, ref))
	case strings.HasPrefix(ref, "https://"):
		return fromSecret(s.KeyVault(ctx, ref))
	case strings.HasPrefix(ref, "eks:"):
		access, err := s.EKS(ctx, ref)
		return &rest.Config{Host: access.Server, BearerToken: access.Token, TLSClientConfig: rest.TLSClientConfig{CAData: access.CA}}, err
	}
	return fromFile(ref)
}

func fromFile(path string) (*rest.Config, error) {
	if below, found := strings.CutPrefix(path, "~/"); found {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(home, below)
	}
	// Loaded explicitly: the default loader falls back on the pod's own cluster, which would answer for the wrong one.
	loaded, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, fmt.Errorf("its kubeconfig %s: %w", path, kubeconfigMistake(err))
	}
	config, err := currentContext(loaded)
	if err != nil {
		return nil, fmt.Errorf("its kubeconfig %s: %w", path, err)
	}
	return config, nil
}

// fromSecret accepts only a kubeconfig that is complete in itself.
// Otherwise whoever can write the secret could run programs, or send local files away, with the janitor's rights.
func fromSecret(secret []byte, unread error) (*rest.Config, error) {
	if unread != nil {
		return nil, unread
	}
	data, err := textio.ReadAll(bytes.NewReader(secret), maxKubeconfig)
	if err != nil {
		return nil, fmt.Errorf("its secret: %w", err)
	}
	loaded, err := clientcmd.Load(data)
	if err != nil {
		return nil, fmt.Errorf("its secret is not a kubeconfig: %w", kubeconfigMistake(err))
	}
	for _, user := range loaded.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil || user.TokenFile != "" || user.ClientCertificate != "" || user.ClientKey != "" {
			return nil, errors.New("in its secret, a user needs a plug-in or a local file; give a service account's token")
		}
	}
	for _, cluster := range loaded.Clusters {
		if cluster.CertificateAuthority != "" {
			return nil, errors.New("in its secret, a cluster needs a local file; give certificate-authority-data")
		}
	}
	config, err := currentContext(loaded)
	if err != nil {
		return nil, fmt.Errorf("its secret: %w", err)
	}
	return config, nil
}

func currentContext(loaded *api.Config) (*rest.Config, error) {
	// The library's own message advises a variable that has no effect here.
	if loaded.CurrentContext == "" {
		return nil, errors.New("no current-context is set")
	}
	config, err := clientcmd.NewDefaultClientConfig(*loaded, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, kubeconfigMistake(err)
	}
	return config, nil
}
