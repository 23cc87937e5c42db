# Both queues use SQS's own key: EventBridge cannot write through alias/aws/sqs.
resource "aws_sqs_queue" "work" {
  name                      = "${var.name}-work"
  sqs_managed_sse_enabled   = true
  message_retention_seconds = 345600
  # Six time-outs and the batching window, as AWS advises.
  visibility_timeout_seconds = 1805
  redrive_policy             = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead_letters.arn, maxReceiveCount = 5 })
}

resource "aws_sqs_queue" "dead_letters" {
  name                      = "${var.name}-dead-letters"
  sqs_managed_sse_enabled   = true
  message_retention_seconds = 1209600
}

resource "aws_sqs_queue_policy" "this" {
  for_each = { work = aws_sqs_queue.work, dead_letters = aws_sqs_queue.dead_letters }

  queue_url = each.value.url
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = "EventBridge1"
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = "sqs:SendMessage"
      Resource  = each.value.arn
      Condition = { ArnEquals = { "aws:SourceArn" = [for rule in local.rules : rule.arn] } }
    }]
  })
}

locals {
  pattern = jsondecode(file("${path.module}/modules/forwarding/pattern.json"))
  rules = {
    signals   = aws_cloudwatch_event_rule.signals
    sweep     = aws_cloudwatch_event_rule.sweep
    forwarded = aws_cloudwatch_event_rule.forwarded
  }
  forwarding_organization = var.organization == null ? var.organization_id : var.organization
  forwarders = concat(
    [
      for id in compact([local.forwarding_organization]) :
      { Sid = "Organization", Principal = "*", Condition = { StringEquals = { "aws:PrincipalOrgID" = id } } }
    ],
    [for ids in [var.forwarding_accounts] : { Sid = "Accounts", Principal = { AWS = ids } } if length(ids) > 0],
  )
}

resource "aws_cloudwatch_event_rule" "signals" {
  name          = "${var.name}-signals"
  description   = "Instances that appear, are registered, leave or are gone in this account and region."
  event_pattern = jsonencode(local.pattern)
}

# Through the queue, a sweep counts against the cap on concurrency like any other work.
resource "aws_cloudwatch_event_rule" "sweep" {
  name                = "${var.name}-sweep"
  description         = "Finds what the events missed."
  schedule_expression = "rate(${var.sweep_minutes} minutes)"
}

# On the default bus, forwarded events would also set off this account's other rules, and could be forwarded again.
resource "aws_cloudwatch_event_bus" "inbox" {
  name = "${var.name}-inbox"
}

resource "aws_cloudwatch_event_rule" "forwarded" {
  name           = "forwarded"
  description    = "What other accounts and regions forward."
  event_bus_name = aws_cloudwatch_event_bus.inbox.name
  event_pattern  = jsonencode({ source = local.pattern.source })
}

resource "aws_cloudwatch_event_target" "queue" {
  for_each = local.rules

  rule           = each.value.name
  event_bus_name = each.value.event_bus_name
  target_id      = "queue"
  arn            = aws_sqs_queue.work.arn

  dead_letter_config {
    arn = aws_sqs_queue.dead_letters.arn
  }

  # A rule does not retry an event that it was denied.
  depends_on = [aws_sqs_queue_policy.this]
}

resource "aws_cloudwatch_event_bus_policy" "inbox" {
  count = length(local.forwarders) > 0 ? 1 : 0

  event_bus_name = aws_cloudwatch_event_bus.inbox.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      for sender in local.forwarders : merge(sender, { Effect = "Allow", Action = "events:PutEvents", Resource = aws_cloudwatch_event_bus.inbox.arn })
    ]
  })
}
