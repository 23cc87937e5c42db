package kube

import (
	"errors"
	"io/fs"
	"net/url"
	"regexp"
	"strings"

	"k8s.io/client-go/rest"

	"cloudjanitor/shared/text"
)

// client-go's errors quote the kubeconfig, tokens included, and the janitor's errors reach chats, logs and the state. So none is passed on.

// kubeconfigMistake gives the kind of mistake, and its line if the parser names one.
func kubeconfigMistake(err error) error {
	said, kind := err.Error(), "it is not a valid kubeconfig; kubectl says more of it"
	for _, known := range [][2]string{
		{"duplicate name", "two of its users, clusters or contexts have one name"},
		{"cannot unmarshal", "a value is of the wrong type"},
		{"illegal base64", "a certificate or a key is not base64"},
		{"yaml:", "it is not valid YAML"},
		{"context was not found", "its current-context names no context"},
		{"unable to read", "a certificate or a key file that it names cannot be read"},
		{"proxy-url", "its proxy-url is not valid"},
		{"no server found", "its cluster has no server"},
		{"no configuration has been provided", "its context names no cluster with a server"},
		{"host must be a URL", "its server is not a URL"},
		{"root certificates", "its certificate authority is not valid"},
		{"tls:", "its client certificate or key is not valid"},
		{"more than one authentication method", "its user has more than one way to sign in"},
		{"no Auth Provider found", "its user needs an auth-provider, which the janitor lacks; use an exec plug-in or a token"},
	} {
		if strings.Contains(said, known[0]) {
			kind = known[1]
			break
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		kind = "no such file"
	case errors.Is(err, fs.ErrPermission) || strings.HasSuffix(said, "permission denied"):
		kind = "permission denied"
	}
	if line := regexp.MustCompile(`yaml: (line \d{1,7}):`).FindStringSubmatch(said); line != nil {
		kind = line[1] + ": " + kind
	}
	return errors.New(kind)
}

// secretsOf gives what a server, or a proxy's page, could repeat of a request.
func secretsOf(config *rest.Config) []string {
	secrets := []string{config.BearerToken, config.Password}
	if server, err := url.Parse(config.Host); err == nil && server.User != nil {
		password, _ := server.User.Password()
		secrets = append(secrets, server.User.Username(), password)
	}
	return secrets
}

// withoutSecrets rewords the error of a request. The result still unwraps to it.
func (c *connection) withoutSecrets(err error) error {
	if err == nil {
		return nil
	}
	said := err.Error()
	// The library quotes what the plug-in has printed, which is a token.
	if before, after, byPlugIn := strings.Cut(said, "getting credentials: "); byPlugIn && !strings.HasPrefix(after, "exec: executable ") {
		said = before + "the kubeconfig's plug-in gave no valid credentials"
	}
	for _, secret := range c.secrets {
		if secret = strings.TrimSpace(secret); len(secret) > len("...") {
			said = strings.ReplaceAll(said, secret, "...")
		}
	}
	return text.Reword(said, err)
}
