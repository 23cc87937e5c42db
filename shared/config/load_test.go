package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"cloudjanitor/shared/config"
)

type variables map[string]string

func (v variables) lookUp(name string) (string, bool) {
	value, set := v[name]
	return value, set
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestJanitorConfigIsAPathOrTheTextItself(t *testing.T) {
	for _, value := range []string{
		write(t, "janitor.yaml", "grace: 2h"), write(t, "looks: like text", "grace: 2h"),
		"grace: 2h", `{"grace":"2h"}`, "  {grace: 2h}", "# ours\ngrace:\n  2h\n", "grace:\t2h",
	} {
		if c, err := config.Load("", variables{"JANITOR_CONFIG": value}.lookUp); err != nil || c.Grace != 2*time.Hour {
			t.Errorf("%q gave %s, %v", value, c.Grace, err)
		}
	}
}

func TestTheFileWinsOverJanitorConfig(t *testing.T) {
	c, err := config.Load(write(t, "janitor.yaml", "grace: 2h"), variables{"JANITOR_CONFIG": "settle: 5m"}.lookUp)
	if err != nil || c.Grace != 2*time.Hour || c.Settle != config.Default().Settle {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestAnErrorNamesWhereTheSettingCameFrom(t *testing.T) {
	file, missing := write(t, "janitor.yaml", "grace: soon"), filepath.Join(t.TempDir(), "missing.yaml")
	for source, env := range map[string]variables{
		file: {"JANITOR_CONFIG": file}, missing: {"JANITOR_CONFIG": missing},
		"JANITOR_CONFIG": {"JANITOR_CONFIG": "grace: soon"}, "JANITOR_ENFORCE": {"JANITOR_ENFORCE": "everything"},
	} {
		_, err := config.Load("", env.lookUp)
		wantError(t, err, source)
	}
}

func TestJanitorEnforceReplacesTheListEvenWhenEmpty(t *testing.T) {
	file := write(t, "janitor.yaml", "enforce: [duplicate-instances]")
	for value, want := range map[string][]string{
		"": nil, "none": nil, ",,": nil, "dead-targets": {"dead-targets"},
		", Stale-Routes ,dead-targets,stale-routes": {"stale-routes", "dead-targets"},
	} {
		if c, err := config.Load(file, variables{"JANITOR_ENFORCE": value}.lookUp); err != nil || !slices.Equal(c.Enforce, want) {
			t.Errorf("%q gave %v, %v", value, c.Enforce, err)
		}
	}
	if c, err := config.Load(file, variables{}.lookUp); err != nil || !c.Enforces("duplicate-instances") || c.Enforces("dead-targets") {
		t.Errorf("with the variable unset: %v, %v", c.Enforce, err)
	}
}

func TestOnlyARelativeKubeconfigIsTakenFromBesideTheFile(t *testing.T) {
	for source, beside := range map[string]bool{
		"kube/prod": true, "": false, t.TempDir(): false, "~/.kube/config": false, "eks:prod": false,
		"https://team.vault.invalid/secrets/prod": false, "arn:aws:secretsmanager:us-east-2:111122223333:secret:prod": false,
	} {
		file, want := write(t, "janitor.yaml", "clusters: [{id: prod, kubeconfig: '"+source+"'}]"), source
		if beside {
			want = filepath.Join(filepath.Dir(file), source)
		}
		if c, err := config.Load(file, variables{}.lookUp); err != nil || c.Clusters[0].Kubeconfig != want {
			t.Errorf("%q gave %v, %v", source, c.Clusters, err)
		}
	}
}

func TestJanitorConfigInBase64NeedsNoQuotesAndIsNeverReadInPart(t *testing.T) {
	if c, err := config.Load("", variables{"JANITOR_CONFIG": "base64:Z3JhY2U6IDJo"}.lookUp); err != nil || c.Grace != 2*time.Hour {
		t.Errorf("got %s, %v", c.Grace, err)
	}
	for value, want := range map[string]string{"base64:": "nothing follows", "base64:Z3JhY2U6IDJ": "cut short",
		"base64:c2V0bGU6IDFt": "setle"} {
		_, err := config.Load("", variables{"JANITOR_CONFIG": value}.lookUp)
		wantError(t, err, "JANITOR_CONFIG", want)
	}
}

func TestADuplicateIsStoppedForADayUnlessTheConfigurationSaysOtherwise(t *testing.T) {
	for text, want := range map[string]time.Duration{"{}": 24 * time.Hour, "{duplicates: {claimTag: mine}}": 24 * time.Hour,
		"{duplicates: {stopFirst: 0s}}": 0} {
		if c, err := config.Load("", variables{"JANITOR_CONFIG": text}.lookUp); err != nil || c.Duplicates.StopFirst != want {
			t.Errorf("%s gave %s, %v", text, c.Duplicates.StopFirst, err)
		}
	}
}
