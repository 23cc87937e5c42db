package aws

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go/middleware"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/pace"
)

const (
	pageSize = 1000
	// maxFilterValues is EC2's limit on the values of all filters of one call.
	maxFilterValues = 200
	// route53PerSecond is half of what Route 53 allows a whole account.
	route53PerSecond = 5
)

func retryer() sdk.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = 5
		// The SDK's retry quota would turn a throttled spell into failures of later, unrelated reads.
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			ceiling := 200 * time.Millisecond << min(attempt, 4)
			return ceiling/2 + rand.N(ceiling/2), nil
		})
	})
}

// paced makes every attempt of every call, retries included, wait for the limiter. A removal gets one attempt.
func paced(cfg sdk.Config, limiter *pace.Limiter) sdk.Config {
	wait := middleware.FinalizeMiddlewareFunc("Pace", func(ctx context.Context, in middleware.FinalizeInput,
		next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
		action := iamAction(middleware.GetServiceID(ctx), middleware.GetOperationName(ctx))
		if err := limiter.Wait(ctx, catalog.IsWrite(action)); err != nil {
			return middleware.FinalizeOutput{}, middleware.Metadata{}, err
		}
		out, metadata, err := next.HandleFinalize(ctx, in)
		if err != nil && catalog.IsRemoval(action) {
			err = sentOnce{err}
		}
		return out, metadata, err
	})
	cfg.APIOptions = append(slices.Clone(cfg.APIOptions), func(stack *middleware.Stack) error {
		return stack.Finalize.Insert(wait, "Retry", middleware.After)
	})
	return cfg
}

// sentOnce is the error of a removal. The SDK's retry would repeat that seconds later on the strength of an old read.
type sentOnce struct{ error }

func (sentOnce) RetryableError() bool { return false }
func (e sentOnce) Unwrap() error      { return e.error }

type pager[Page, Option any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Option)) (Page, error)
}

// eachPage hands over each page, and fails if any cannot be read.
func eachPage[Page, Option any](ctx context.Context, p pager[Page, Option], take func(Page)) error {
	for p.HasMorePages() {
		page, err := p.NextPage(ctx)
		if err != nil {
			return Explain(err)
		}
		take(page)
	}
	return nil
}

// everyPage gathers the items of each page. If any page cannot be read it gives none.
func everyPage[Page, Option, Item any](ctx context.Context, p pager[Page, Option], items func(Page) []Item) (all []Item, err error) {
	if err := eachPage(ctx, p, func(page Page) { all = append(all, items(page)...) }); err != nil {
		return nil, err
	}
	return all, nil
}

// byValues reads what matches any of a filter's values, in as few calls as EC2 allows. With no value it makes none.
func byValues[Item any](name string, values []string, read func(types.Filter) ([]Item, error)) (all []Item, err error) {
	for chunk := range slices.Chunk(lists.SortedSet(values), maxFilterValues) {
		found, err := read(filter(name, chunk...))
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

// literal keeps someone's tag value from acting as a pattern. Each special character becomes "any one character",
// so the reply may hold more than was asked for and must be compared again.
func literal(value string) string {
	return strings.NewReplacer("*", "?", `\`, "?", "[", "?").Replace(value)
}

func tagsOf(list []types.Tag) map[string]string {
	return lists.ToMap(list, func(t types.Tag) (string, string) { return sdk.ToString(t.Key), sdk.ToString(t.Value) })
}
