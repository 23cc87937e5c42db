package azure

import (
	"cmp"
	"context"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"cloudjanitor/shared/internal/lists"
)

// page is one of any collection. An empty page may still have a next one.
type page[Item any] struct {
	Value    []Item
	NextLink string
}

// pages reads a collection into a model that has only the fields that are needed.
func pages[Item any](client *arm.Client, first string) *runtime.Pager[page[Item]] {
	return runtime.NewPager(runtime.PagingHandler[page[Item]]{
		More: func(last page[Item]) bool { return last.NextLink != "" },
		Fetcher: func(ctx context.Context, last *page[Item]) (next page[Item], err error) {
			_, err = fetch(ctx, client, http.MethodGet, cmp.Or(value(last).NextLink, first), &next)
			return next, err
		},
	})
}

// everyPage gathers the items of each page. If any page cannot be read it gives none.
func everyPage[Page, Item any](ctx context.Context, pager *runtime.Pager[Page], items func(Page) []Item) ([]Item, error) {
	var all []Item
	for pager.More() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, Explain(err)
		}
		all = append(all, items(page)...)
	}
	return all, nil
}

// List reads every page of a list that no typed client serves.
func List[Item any](ctx context.Context, client *arm.Client, path, version string) ([]Item, error) {
	return everyPage(ctx, pages[Item](client, urlOf(client, path, version)), func(p page[Item]) []Item { return p.Value })
}

// listAll reads the subscription's resources of one type.
func listAll[Item any](ctx context.Context, p *place, resourceType, version string) ([]Item, error) {
	return List[Item](ctx, p.raw, "/subscriptions/"+p.subscription+"/providers/"+resourceType, version)
}

// listInScope lists a type of network resource in the subscription or, with resourceGroups set, in each of those.
// A group may be in another subscription, so it is the engine that says when one is in none.
// Each page is converted as it arrives, so that the SDK's large models are never all held at once.
func listInScope[Model, Item any](
	ctx context.Context, v *view, resourceType string, convert func(Model) (Item, bool),
) (all []Item, err error) {
	readUnder := func(parent string) ([]Item, error) {
		first := urlOf(v.raw, "/subscriptions/"+v.subscription+parent+"/providers/"+resourceType, networkAPI)
		return everyPage(ctx, pages[Model](v.raw, first), func(p page[Model]) []Item { return lists.Pick(p.Value, convert) })
	}
	if len(v.Scope.ResourceGroups) == 0 {
		return readUnder("")
	}
	for _, group := range v.Scope.ResourceGroups {
		items, err := readUnder("/resourceGroups/" + group)
		if a, _ := answerIn(err); err != nil && !a.has("ResourceGroupNotFound") {
			return nil, err
		}
		v.pass.Expect("the resource group "+group, err == nil)
		all = append(all, items...)
	}
	return all, nil
}
