// Package dynamo keeps the state in a DynamoDB table with the string keys pk and sk, and expires as its TTL attribute.
// It needs the permissions dynamodb:BatchGetItem, Query, BatchWriteItem and PutItem, and no others.
package dynamo

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/internal/awscall"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/internal/trail"
)

// Store is a state.Store. DynamoDB may keep an expired item for days, so every read and condition checks the time itself.
type Store struct {
	client *dynamodb.Client
	table  string
	clock  clock.Clock
}

// New makes no request. The table must exist by the first call.
func New(cfg aws.Config, table string, c clock.Clock) *Store {
	return &Store{client: dynamodb.NewFromConfig(awscall.Guard(cfg)), table: table, clock: c}
}

// List implements state.Store.
func (s *Store) List(ctx context.Context, r state.Range) ([]state.Record, error) {
	if err := r.Check(); err != nil || r.Empty() {
		return nil, err
	}
	var records []state.Record
	for pages := dynamodb.NewQueryPaginator(s.client, s.query(r)); pages.HasMorePages() && !r.Filled(records); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.explain("Query", err)
		}
		live, err := s.live(page.Items)
		if err != nil {
			return nil, err
		}
		for _, record := range live {
			if r.Contains(record.Name) {
				records = append(records, record)
			}
		}
	}
	return records, nil
}

func (s *Store) query(r state.Range) *dynamodb.QueryInput {
	condition, values := "pk = :pk", item{":pk": str(r.Partition)}
	switch {
	case r.From != "" && r.To != "":
		// A key takes only one comparison, and this one includes To. List drops it.
		condition += " AND sk BETWEEN :from AND :to"
		values[":from"] = str(r.From)
		values[":to"] = str(r.To)
	case r.From != "":
		condition += " AND sk >= :from"
		values[":from"] = str(r.From)
	case r.To != "":
		condition += " AND sk < :to"
		values[":to"] = str(r.To)
	}
	return &dynamodb.QueryInput{
		TableName:                 &s.table,
		ConsistentRead:            aws.Bool(true),
		KeyConditionExpression:    &condition,
		ExpressionAttributeValues: values,
	}
}

// Swap implements state.Store.
func (s *Store) Swap(ctx context.Context, record state.Record) error {
	record, err := state.PrepareRecord(record)
	if err != nil {
		return err
	}
	revision := trail.Extend(record.Revision)
	input := &dynamodb.PutItemInput{
		TableName:                           &s.table,
		Item:                                encode(record, revision),
		ConditionExpression:                 aws.String("attribute_not_exists(pk) OR #expires <= :now"),
		ExpressionAttributeNames:            map[string]string{"#expires": expiresAttr},
		ExpressionAttributeValues:           item{":now": number(s.clock.Now().Unix())},
		ReturnValuesOnConditionCheckFailure: types.ReturnValuesOnConditionCheckFailureAllOld,
	}
	if record.Revision != "" {
		input.ConditionExpression = aws.String("#revision = :revision AND (attribute_not_exists(#expires) OR #expires > :now)")
		input.ExpressionAttributeNames["#revision"] = revisionAttr
		input.ExpressionAttributeValues[":revision"] = str(record.Revision)
	}
	// A burst of launches fills one partition's rate, and soon uses up the few retries that the SDK allows a client.
	err = drain(ctx, s, []*dynamodb.PutItemInput{input}, s.putUnlessThrottled)
	var refused *types.ConditionalCheckFailedException
	switch {
	case !errors.As(err, &refused):
		return s.explain("PutItem", err)
	case trail.Includes(stringOf(refused.Item[revisionAttr]), revision):
		return nil
	}
	return state.ErrConflict
}

func (s *Store) putUnlessThrottled(ctx context.Context, one []*dynamodb.PutItemInput) ([]*dynamodb.PutItemInput, error) {
	_, err := s.client.PutItem(ctx, one[0])
	_, outOfRetries := errors.AsType[ratelimit.QuotaExceededError](err)
	if outOfRetries || retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool() {
		return one, nil
	}
	return nil, err
}

// Prune does nothing: the table's TTL removes expired items.
func (s *Store) Prune(context.Context) error { return nil }

func (s *Store) explain(operation string, err error) error {
	if err == nil {
		return nil
	}
	var refusal smithy.APIError
	if errors.As(err, &refusal) {
		switch refusal.ErrorCode() {
		case "AccessDeniedException":
			return fmt.Errorf("the janitor needs the permission dynamodb:%s on the state table %s: %w", operation, s.table, err)
		case "ResourceNotFoundException":
			return fmt.Errorf("the state table %s does not exist in %s, or is not active yet: %w", s.table, s.client.Options().Region, err)
		}
	}
	return fmt.Errorf("state table %s: %w", s.table, err)
}
