//go:build integration

package awstest

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"
)

// leaves is a document as paths and their values, in a form in which CloudFormation's and Terraform's can be compared.
type leaves map[string]string

// add opens JSON that a string holds, takes a list of one for its item, and knows statements by their Sid and not by their order.
func (l leaves) add(path string, value json.RawMessage) {
	var object map[string]json.RawMessage
	var items []json.RawMessage
	var text string
	switch {
	case json.Unmarshal(value, &object) == nil:
		if len(object) == 2 && object["Name"] != nil && object["Value"] != nil {
			object = map[string]json.RawMessage{strings.Trim(string(object["Name"]), `"`): object["Value"]}
		}
		for key, member := range object {
			l.add(path+"."+key, member)
		}
	case json.Unmarshal(value, &items) == nil:
		l.addList(path, items)
	case json.Unmarshal(value, &text) != nil:
		l[path] = string(value)
	case strings.HasPrefix(text, `{"`) && json.Valid([]byte(text)):
		l.add(path, []byte(text))
	case text != "":
		l[path] = text
	}
}

func (l leaves) addList(path string, items []json.RawMessage) {
	var texts []string
	for i, item := range items {
		var named struct{ Sid, PolicyName, AttributeName, Name, Value string }
		_ = json.Unmarshal(item, &named) // what is no object has no name
		switch key := named.Sid + named.PolicyName + named.AttributeName + named.Name; {
		case item[0] == '"':
			texts = append(texts, strings.Trim(string(item), `"`))
		case key != "" && named.Value == "":
			l.add(path+"."+key, item)
		case len(items) == 1:
			l.add(path, item)
		default:
			l.add(path+"."+strconv.Itoa(i), item)
		}
	}
	if texts = slices.Sorted(slices.Values(texts)); len(texts) > 0 {
		l[path] = strings.Join(texts, " ")
	}
}

// take removes and returns what lies at a path and below it.
func (l leaves) take(path string) leaves {
	taken := leaves{}
	for key, value := range l {
		if rest, below := strings.CutPrefix(key, path); below && (rest == "" || rest[0] == '.') {
			taken[rest] = value
			delete(l, key)
		}
	}
	return taken
}

// counterparts has a line for each part of a template, and where the module has the same. A dash marks one that it has in another form.
// Several lines may name the same on the right, which is then compared with all of them together.
const counterparts = `
Role.AssumeRolePolicyDocument role.assume_role_policy
Role.PermissionsBoundary role.permissions_boundary
Role.Policies.stack.PolicyDocument aws_iam_role_policy.deployment.policy
Role.Policies.rules.PolicyDocument aws_iam_role_policy.rules.policy
Role.Policies.only-where-enforced.PolicyDocument aws_iam_role_policy.rules.policy
Role.Policies.clusters.PolicyDocument aws_iam_role_policy.rules.policy
Role.Policies.operator.PolicyDocument aws_iam_role_policy.rules.policy
Role.Policies.forward.PolicyDocument aws_iam_role_policy.forward.policy
Role.Description role.description
Role.Policies -
Role.RoleName -
Function.CodeUri -
Function.Description aws_lambda_function.this.description
Function.Handler aws_lambda_function.this.handler
Function.Runtime aws_lambda_function.this.runtime
Function.Architectures aws_lambda_function.this.architectures
Function.MemorySize aws_lambda_function.this.memory_size
Function.Timeout aws_lambda_function.this.timeout
Function.Role aws_lambda_function.this.role
Function.LoggingConfig.LogGroup aws_lambda_function.this.logging_config.log_group
Function.VpcConfig.SubnetIds aws_lambda_function.this.vpc_config.subnet_ids
Function.VpcConfig.SecurityGroupIds aws_lambda_function.this.vpc_config.security_group_ids
Function.Environment.Variables.JANITOR_STACK -
Function.Environment.Variables aws_lambda_function.this.environment.variables
Function.RecursiveLoop aws_lambda_function_recursion_config.this.recursive_loop
Function.Events.Work.Type -
Function.Events.Work.Properties.Queue aws_lambda_event_source_mapping.work.event_source_arn
Function.Events.Work.Properties.BatchSize aws_lambda_event_source_mapping.work.batch_size
Function.Events.Work.Properties.MaximumBatchingWindowInSeconds aws_lambda_event_source_mapping.work.maximum_batching_window_in_seconds
Function.Events.Work.Properties.FunctionResponseTypes aws_lambda_event_source_mapping.work.function_response_types
Function.Events.Work.Properties.ScalingConfig.MaximumConcurrency aws_lambda_event_source_mapping.work.scaling_config.maximum_concurrency
Log.RetentionInDays aws_cloudwatch_log_group.function.retention_in_days
Table.BillingMode aws_dynamodb_table.state.billing_mode
Table.AttributeDefinitions.pk.AttributeType aws_dynamodb_table.state.attribute.pk.type
Table.AttributeDefinitions.sk.AttributeType aws_dynamodb_table.state.attribute.sk.type
Table.AttributeDefinitions.pk.AttributeName aws_dynamodb_table.state.hash_key
Table.AttributeDefinitions.sk.AttributeName aws_dynamodb_table.state.range_key
Table.KeySchema -
Table.TimeToLiveSpecification.AttributeName aws_dynamodb_table.state.ttl.attribute_name
Table.TimeToLiveSpecification.Enabled aws_dynamodb_table.state.ttl.enabled
Table.PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled aws_dynamodb_table.state.point_in_time_recovery.enabled
Table.SSESpecification.SSEEnabled aws_dynamodb_table.state.server_side_encryption.enabled
Queue.SqsManagedSseEnabled aws_sqs_queue.work.sqs_managed_sse_enabled
Queue.MessageRetentionPeriod aws_sqs_queue.work.message_retention_seconds
Queue.VisibilityTimeout aws_sqs_queue.work.visibility_timeout_seconds
Queue.RedrivePolicy aws_sqs_queue.work.redrive_policy
DeadLetters.SqsManagedSseEnabled aws_sqs_queue.dead_letters.sqs_managed_sse_enabled
DeadLetters.MessageRetentionPeriod aws_sqs_queue.dead_letters.message_retention_seconds
QueueAccess.Queues aws_sqs_queue_policy.this["work"].queue_url
QueueAccess.PolicyDocument aws_sqs_queue_policy.this["work"].policy
DeadLettersAccess.Queues aws_sqs_queue_policy.this["dead_letters"].queue_url
DeadLettersAccess.PolicyDocument aws_sqs_queue_policy.this["dead_letters"].policy
Signals.Name -
Signals.Description signals.description
Signals.EventPattern signals.event_pattern
Signals.Targets.Id target.target_id
Signals.Targets.Arn target.arn
Signals.Targets.RoleArn target.role_arn
Signals.Targets.DeadLetterConfig.Arn target.dead_letter_config.arn
Sweep.Name aws_cloudwatch_event_rule.sweep.name
Sweep.Description aws_cloudwatch_event_rule.sweep.description
Sweep.ScheduleExpression aws_cloudwatch_event_rule.sweep.schedule_expression
Sweep.Targets.Id aws_cloudwatch_event_target.queue["sweep"].target_id
Sweep.Targets.Arn aws_cloudwatch_event_target.queue["sweep"].arn
Sweep.Targets.DeadLetterConfig.Arn aws_cloudwatch_event_target.queue["sweep"].dead_letter_config.arn
Inbox.Name aws_cloudwatch_event_bus.inbox.name
Forwarded.Name aws_cloudwatch_event_rule.forwarded.name
Forwarded.Description -
Forwarded.EventBusName aws_cloudwatch_event_rule.forwarded.event_bus_name
Forwarded.EventPattern aws_cloudwatch_event_rule.forwarded.event_pattern
Forwarded.Targets.Id aws_cloudwatch_event_target.queue["forwarded"].target_id
Forwarded.Targets.Arn aws_cloudwatch_event_target.queue["forwarded"].arn
Forwarded.Targets.DeadLetterConfig.Arn aws_cloudwatch_event_target.queue["forwarded"].dead_letter_config.arn
InboxForOrganization.Statement aws_cloudwatch_event_bus_policy.inbox[0].policy.Statement.Organization
InboxForOrganization -
InboxForAccounts.Statement aws_cloudwatch_event_bus_policy.inbox[0].policy.Statement.Accounts
InboxForAccounts -
TopicKey.Description aws_kms_key.topic.description
TopicKey.EnableKeyRotation aws_kms_key.topic.enable_key_rotation
TopicKey.PendingWindowInDays aws_kms_key.topic.deletion_window_in_days
TopicKey.KeyPolicy aws_kms_key.topic.policy
Topic.DisplayName aws_sns_topic.news.display_name
Topic.KmsMasterKeyId aws_sns_topic.news.kms_master_key_id
TopicPolicy.Topics aws_sns_topic_policy.alarms.arn
TopicPolicy.PolicyDocument aws_sns_topic_policy.alarms.policy
Subscription.TopicArn aws_sns_topic_subscription.email[0].topic_arn
Subscription.Protocol aws_sns_topic_subscription.email[0].protocol
Subscription.Endpoint aws_sns_topic_subscription.email[0].endpoint
Dashboard.DashboardBody aws_cloudwatch_dashboard.this.dashboard_body
`

// alarms maps the template's to the module's.
func alarms() map[string]string {
	return map[string]string{
		"DeadLettersAlarm": "dead-letters", "ErrorsAlarm": "errors", "UnfinishedAlarm": "unfinished", "BudgetAlarm": "budget",
		"SweepAlarm": "sweep",
	}
}

func everyCounterpart() (pairs [][]string) {
	for line := range strings.Lines(strings.TrimSpace(counterparts)) {
		pairs = append(pairs, strings.Fields(line))
	}
	for alarm, key := range alarms() {
		for property := range strings.FieldsSeq("AlarmDescription Namespace MetricName Dimensions Statistic Period EvaluationPeriods " +
			"ComparisonOperator Threshold TreatMissingData AlarmActions OKActions") {
			attribute := variableOf(strings.Replace(property, "OK", "Ok", 1))
			pairs = append(pairs, []string{alarm + "." + property, `aws_cloudwatch_metric_alarm.this["` + key + `"].` + attribute})
		}
	}
	return pairs
}

// equals holds a module's plan to the stack, in both directions. names maps the module's names and ARNs to the stack's.
func (s *stack) equals(planned map[string]json.RawMessage, names *strings.Replacer) {
	s.t.Helper()
	ours, theirs := leaves{}, leaves{}
	for name, r := range s.source.Resources {
		if r.Condition == "" || s.holds(r.Condition) {
			ours.add(name, properties[json.RawMessage](s, name))
		}
	}
	// The three templates each have a role, and two of them a rule for signals.
	common := strings.NewReplacer("aws_iam_role.function", "role", "aws_iam_role.this", "role", `["`+s.values["AWS::Region"]+`"]`, "",
		"aws_cloudwatch_event_rule.signals", "signals", `aws_cloudwatch_event_target.queue["signals"]`, "target",
		"aws_cloudwatch_event_target.janitor", "target")
	for address, attributes := range planned {
		address = common.Replace(address)
		theirs.add(address, []byte(names.Replace(string(attributes))))
		if !slices.ContainsFunc(everyCounterpart(), func(pair []string) bool { return strings.HasPrefix(pair[1], address+".") }) {
			s.t.Errorf("the template has nothing for %s", address)
		}
	}
	wanted := map[string]leaves{"-": {}}
	for _, pair := range everyCounterpart() {
		if wanted[pair[1]] == nil {
			wanted[pair[1]] = leaves{}
		}
		maps.Copy(wanted[pair[1]], ours.take(pair[0]))
	}
	delete(wanted, "-")
	for path, want := range wanted {
		if diff := cmp.Diff(want.tidy(), theirs.take(path).tidy()); diff != "" {
			s.t.Errorf("%s (-template +module):\n%s", path, diff)
		}
	}
	if len(ours) > 0 {
		s.t.Errorf("the module has nothing for %v", ours)
	}
}

// tidy drops what is only spelling: a statement's name, and how a list of no rules or of several is written.
func (l leaves) tidy() leaves {
	for path, value := range l {
		if strings.HasSuffix(path, ".Sid") {
			delete(l, path)
		} else if path == ".JANITOR_ENFORCE" || path == ".JANITOR_INCLUDE" {
			rules := strings.FieldsFunc(strings.TrimPrefix(value, "none"), func(r rune) bool { return r == ',' })
			l[path] = strings.Join(slices.Sorted(slices.Values(rules)), ",")
		}
	}
	return l
}
