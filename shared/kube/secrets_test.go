package kube_test

import (
	"net/http"
	"strings"
	"testing"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/sim"
)

func TestAMistakeInAKubeconfigIsNamedWithoutItsText(t *testing.T) {
	const token = "eyJhbGciOi-s3cr3t"
	good := kubeconfig("server: "+sim.Endpoint, "token: "+token)
	for want, content := range map[string]string{
		"have one name":    strings.Replace(good, "users: [", "users: [{name: u, user: {token: "+token+"}}, ", 1),
		"wrong type":       kubeconfig("server: "+sim.Endpoint, "token: ["+token+"]"),
		"not valid YAML":   strings.Replace(good, "token: ", "token: *", 1),
		"names no context": strings.Replace(good, "current-context: c", "current-context: "+token, 1),
		"proxy-url":        kubeconfig("server: "+sim.Endpoint+", proxy-url: 'ftp://u:"+token+"@proxy.invalid'", "token: t"),
		"not a kubeconfig": token,
	} {
		for _, ref := range []string{secretARN, write(t, content)} {
			_, err := readThrough(t, ref, content)
			if err == nil || strings.Contains(err.Error(), "s3cr3t") || ref == secretARN && !strings.Contains(err.Error(), want) {
				t.Errorf("want %q, got %v", want, err)
			}
		}
	}
}

func TestATokenThatTheServerRepeatsIsLeftOut(t *testing.T) {
	w := newWorld()
	w.Fail(t, "kube:nodes", 0, sim.Fault{Status: http.StatusBadRequest, Code: "BadRequest", Message: "no such token: s3cr3t"})
	clusters := []config.Cluster{{ID: "prod", Kubeconfig: write(t, kubeconfig("server: "+sim.Endpoint, "token: s3cr3t"))}}
	_, err := kube.New(clusters, kube.Sources{Transport: w}, nil, w.Clock).View().Nodes(t.Context(), "prod")
	wantError(t, err, "no such token: ...")
}
