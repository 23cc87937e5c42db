package deployment

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/internal/armid"
)

// App reads a function app's settings and identity.
func App(ctx context.Context, options azure.Options, storage azure.Storage, resource string) (Deployment, error) {
	const version = "2023-12-01"
	id, ok := armid.Parse(resource)
	if !ok || id.Type() != "microsoft.web/sites" {
		return Deployment{}, fmt.Errorf("--app: %q is not a function app's resource ID, "+
			"such as /subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Web/sites/NAME", resource)
	}
	client, err := arm.NewClient("cloudjanitor", "v1.0.0", options.Credential, options.ARM())
	if err != nil {
		return Deployment{}, err
	}
	type identity struct{ PrincipalID string }
	var site struct {
		Identity struct {
			identity
			UserAssignedIdentities map[string]identity
		}
		Properties struct{ State, LastModifiedTimeUtc string }
	}
	var settings struct{ Properties map[string]string }
	if _, err = azure.Read(ctx, client, http.MethodPost, id.String()+"/config/appsettings/list", version, &settings); err == nil {
		_, err = azure.Read(ctx, client, http.MethodGet, id.String(), version, &site)
	}
	if err != nil {
		return Deployment{}, fmt.Errorf("cannot read the app %s: %w", id.Name(), err)
	}
	d := Deployment{Principal: site.Identity.PrincipalID, Settings: ownSettings(settings.Properties)}
	d.Since, _ = time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(site.Properties.LastModifiedTimeUtc, "Z")) // zero stands for unknown
	d.Wiring = appWiring{client, storage, id, site.Properties.State, settings.Properties}.check
	for _, assigned := range site.Identity.UserAssignedIdentities {
		d.Principal = assigned.PrincipalID
	}
	if d.Settings["JANITOR_STATE"] == "" {
		return Deployment{}, fmt.Errorf("the app %s has no setting JANITOR_STATE, so it is not a janitor", id.Name())
	}
	return d, nil
}
