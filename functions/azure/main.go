// The janitor as an Azure Functions custom handler.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/notify"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/aztable"
	"cloudjanitor/shared/state/local"
	"cloudjanitor/shared/textio"
	"cloudjanitor/shared/worker"
)

func main() {
	if err := serve(); err != nil {
		textio.Log(os.Stderr).Error("the janitor cannot run", "error", err.Error())
		os.Exit(1)
	}
}

func serve() error {
	port := os.Getenv("FUNCTIONS_CUSTOMHANDLER_PORT")
	if port == "" {
		return errors.New("FUNCTIONS_CUSTOMHANDLER_PORT is not set; the Functions host sets it")
	}
	h, err := newHandler(os.LookupEnv, azure.DefaultCredential(), policy.ClientOptions{}, clock.System{}, os.Stdout)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// Only the host may call: it is the host that checks the function keys.
	server := &http.Server{
		Addr: net.JoinHostPort("127.0.0.1", port), Handler: h.routes(), ReadHeaderTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		// Runs start no new write now, and record the one in flight.
		return server.Shutdown(context.Background())
	}
}

func newHandler(
	env config.Env, credential azcore.TokenCredential, sdk policy.ClientOptions, c clock.Clock, log io.Writer,
) (*handler, error) {
	settings, err := config.Load("", env)
	if err != nil {
		return nil, err
	}
	settings.AWS, settings.Azure = nil, cmp.Or(settings.Azure, &config.Azure{})
	if err := settings.Check(); err != nil {
		return nil, err
	}
	storage := azure.Storage{Credential: credential, SDK: sdk, ConnectionString: env.Get("AZURE_STORAGE_CONNECTION_STRING")}
	store, err := openState(env.Get("JANITOR_STATE"), storage, c)
	if err != nil {
		return nil, err
	}
	sources := kube.Sources{OneCloud: true, KeyVault: func(ctx context.Context, ref string) ([]byte, error) {
		return azure.ReadSecret(ctx, credential, sdk, ref)
	}}
	cloud := azure.New(azure.Options{
		Credential: credential, SDK: sdk, Scope: *settings.Azure, CallsPerSecond: settings.Limits.CallsPerSecond,
		Clock: c, Clusters: kube.New(settings.Clusters, sources, nil, c),
	})
	w := &worker.Worker{
		Engine: &engine.Engine{
			Config: settings, Store: store, Clock: c, Clouds: []engine.Cloud{cloud}, Actor: "function app " + env.Get("WEBSITE_SITE_NAME"),
		},
		Log: textio.Log(log),
	}
	if app := env.Get("JANITOR_APP"); app != "" {
		w.Engine.Flags = []string{"--app", app}
	}
	if url := env.Get("JANITOR_QUEUE_URL"); url != "" {
		if w.Queue, err = storage.Queue(url); err != nil {
			return nil, err
		}
	}
	notifier := &notify.Notifier{Engine: w.Engine, Name: env.Get("WEBSITE_SITE_NAME"), Secrets: notify.Secrets{"azure": sources.KeyVault}}
	w.Notify = notifier.Send
	return &handler{Worker: w}, nil
}

func openState(location string, storage azure.Storage, c clock.Clock) (state.Store, error) {
	switch where, err := state.ParseWhere(location); {
	case err != nil:
		return nil, err
	case where.Scheme == state.AzureTable:
		client, err := storage.Table(where.Account, where.Table)
		return aztable.New(client, c), err
	case where.Scheme != "":
		return nil, fmt.Errorf("JANITOR_STATE: the function app cannot use %s; give aztable://ACCOUNT/TABLE", location)
	default:
		return local.Open(where.Dir, c)
	}
}
