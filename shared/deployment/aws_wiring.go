package deployment

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	events "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	functions "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	queues "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

// lambdaWiring follows the links from the function's queue, so that it holds for any tool that made them.
type lambdaWiring struct {
	cfg                sdk.Config
	function, queueURL string
}

// queue is what SQS says of one.
type queue struct {
	arn, policy, redrive, messages string
}

func (w lambdaWiring) readQueue(ctx context.Context, url *string) (queue, error) {
	out, err := sqs.NewFromConfig(w.cfg).GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: url, AttributeNames: []queues.QueueAttributeName{queues.QueueAttributeNameAll},
	})
	if err != nil {
		return queue{}, err
	}
	said := out.Attributes
	return queue{said["QueueArn"], said["Policy"], said["RedrivePolicy"], said["ApproximateNumberOfMessages"]}, nil
}

func (w lambdaWiring) check(ctx context.Context) []report.Check {
	const name = "the queue"
	if w.queueURL == "" {
		return []report.Check{{
			Name: name, Status: report.Note, Detail: "the function has none, so only its sweeps can show that anything invokes it",
		}}
	}
	var c checks
	work, err := w.readQueue(ctx, &w.queueURL)
	if _, gone := errors.AsType[*queues.QueueDoesNotExist](err); gone {
		c.fail(name, w.queueURL+" does not exist", "Make it again, with the tool that deployed the janitor.")
	} else if err != nil {
		c.unread(name, aws.Explain(err))
	} else {
		c.checkPolicy(name, work)
		w.checkMapping(ctx, &c, work)
		w.checkRules(ctx, &c, work)
		w.checkDeadLetters(ctx, &c, work)
	}
	return c
}

// checkPolicy looks for a queue that deployed without an error and that EventBridge cannot send to.
func (c *checks) checkPolicy(name string, q queue) {
	if strings.Contains(q.policy, "events.amazonaws.com") {
		c.pass(name, "its policy names EventBridge")
	} else {
		c.fail(name, "it has no policy that lets EventBridge send to it, so events and sweeps are lost",
			"Deploy a stack again with QueuePolicyRevision raised by one, or apply Terraform again.")
	}
}

func (w lambdaWiring) checkMapping(ctx context.Context, c *checks, work queue) {
	const name = "the event source mapping"
	// A function has at most one for a queue.
	out, err := lambda.NewFromConfig(w.cfg).ListEventSourceMappings(ctx, &lambda.ListEventSourceMappingsInput{
		FunctionName: &w.function, EventSourceArn: &work.arn,
	})
	if err != nil {
		c.unread(name, aws.Explain(err))
		return
	}
	if len(out.EventSourceMappings) == 0 {
		c.fail(name, "the function has none for its queue, so no event or sweep reaches it",
			"Make it again, with the tool that deployed it.")
		return
	}
	switch mapping := out.EventSourceMappings[0]; {
	case !slices.Contains([]string{"Enabled", "Enabling", "Creating", "Updating"}, sdk.ToString(mapping.State)):
		c.fail(name, "it is "+strings.ToLower(sdk.ToString(mapping.State))+", so no event or sweep reaches the function",
			"To turn it on, run "+text.Command("aws", "lambda", "update-event-source-mapping", "--region", w.cfg.Region,
				"--uuid", sdk.ToString(mapping.UUID), "--enabled")+".")
	case !slices.Contains(mapping.FunctionResponseTypes, functions.FunctionResponseTypeReportBatchItemFailures):
		c.fail(name, "it lacks ReportBatchItemFailures, so work that fails is dropped and not tried again", "Add that response type to it.")
	default:
		c.pass(name, "the queue feeds the function")
	}
}

// rulesFor returns the rules that send to a queue: on the default bus, and on those that its policy names.
func (w lambdaWiring) rulesFor(ctx context.Context, work queue) (rules []*eventbridge.DescribeRuleOutput, err error) {
	client, buses := eventbridge.NewFromConfig(w.cfg), []string{"default"}
	for _, match := range regexp.MustCompile(`:rule/([\w.-]+)/`).FindAllStringSubmatch(work.policy, -1) {
		buses = append(buses, match[1])
	}
	for _, bus := range lists.Distinct(buses) {
		input := &eventbridge.ListRuleNamesByTargetInput{TargetArn: &work.arn, EventBusName: &bus}
		for more := true; more; more = input.NextToken != nil {
			page, err := client.ListRuleNamesByTarget(ctx, input)
			if err != nil {
				return nil, err
			}
			for _, name := range page.RuleNames {
				rule, err := client.DescribeRule(ctx, &eventbridge.DescribeRuleInput{Name: &name, EventBusName: &bus})
				if err != nil {
					return nil, err
				}
				rule.EventBusName, rules = &bus, append(rules, rule)
			}
			input.NextToken = page.NextToken
		}
	}
	return rules, nil
}

func (w lambdaWiring) checkRules(ctx context.Context, c *checks, work queue) {
	rules, err := w.rulesFor(ctx, work)
	if err != nil {
		c.unread("the EventBridge rules", aws.Explain(err))
		return
	}
	const schedule, own, forwarded = "the schedule of sweeps", "this region's events", "forwarded events"
	missing := []string{schedule, own}
	if regexp.MustCompile(`:rule/[\w.-]+/`).MatchString(work.policy) {
		missing = append(missing, forwarded)
	}
	for _, rule := range rules {
		name, bus, carries := sdk.ToString(rule.Name), sdk.ToString(rule.EventBusName), own
		if bus != "default" {
			carries = forwarded
		} else if sdk.ToString(rule.ScheduleExpression) != "" {
			carries = schedule
		}
		missing = slices.DeleteFunc(missing, func(what string) bool { return what == carries })
		if rule.State == events.RuleStateDisabled {
			c.fail("the rule "+name, "it is disabled, so the function does not get "+carries, "To turn it on, run "+
				text.Command("aws", "events", "enable-rule", "--region", w.cfg.Region, "--event-bus-name", bus, "--name", name)+".")
		} else {
			c.pass("the rule "+name, "it sends "+carries+" to the queue")
		}
	}
	for _, what := range missing {
		c.fail("the EventBridge rules", "none sends "+what+" to the queue", "Make the rule again, with the tool that deployed the janitor.")
	}
}

func (w lambdaWiring) checkDeadLetters(ctx context.Context, c *checks, work queue) {
	const name = "the dead letters"
	var redrive struct{ DeadLetterTargetArn string }
	_ = json.Unmarshal([]byte(work.redrive), &redrive) // it is empty for a queue that has none
	target, err := arn.Parse(redrive.DeadLetterTargetArn)
	if err != nil {
		*c = append(*c, report.Check{
			Name: name, Status: report.Note, Detail: "the queue keeps none, so work that keeps failing expires unseen",
		})
		return
	}
	found, err := sqs.NewFromConfig(w.cfg).GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &target.Resource})
	var dead queue
	if err == nil {
		dead, err = w.readQueue(ctx, found.QueueUrl)
	}
	if err != nil {
		c.unread(name, aws.Explain(err))
		return
	}
	c.checkPolicy("the queue of dead letters", dead)
	if dead.messages == "0" {
		c.pass(name, "there are none")
		return
	}
	c.fail(name, "there are about "+dead.messages+": work that failed five times, or events that could not be delivered",
		"Find the cause in the function's log and mend it. Then run "+text.Command("aws", "sqs", "start-message-move-task",
			"--region", w.cfg.Region, "--source-arn", dead.arn, "--destination-arn", work.arn)+".")
}
