# Alarms cannot publish through alias/aws/sns, whose policy cannot be changed.
resource "aws_kms_key" "topic" {
  description             = "Encrypts the notifications of ${var.name}."
  enable_key_rotation     = true
  deletion_window_in_days = 7
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Sid = "LeaveItToIam", Effect = "Allow", Principal = { AWS = "arn:${local.partition}:iam::${local.account}:root" }, Action = "kms:*", Resource = "*" },
      { Sid = "Alarms", Effect = "Allow", Principal = { Service = "cloudwatch.amazonaws.com" }, Action = ["kms:Decrypt", "kms:GenerateDataKey*"], Resource = "*" },
    ]
  })
}

resource "aws_sns_topic" "news" {
  name              = var.name
  display_name      = "Cloud janitor"
  kms_master_key_id = aws_kms_key.topic.arn
}

resource "aws_sns_topic_policy" "alarms" {
  arn = aws_sns_topic.news.arn
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = "Alarms"
      Effect    = "Allow"
      Principal = { Service = "cloudwatch.amazonaws.com" }
      Action    = "sns:Publish"
      Resource  = aws_sns_topic.news.arn
      Condition = { StringEquals = { "aws:SourceAccount" = local.account } }
    }]
  })
}

resource "aws_sns_topic_subscription" "email" {
  count = var.email == null ? 0 : 1

  topic_arn = aws_sns_topic.news.arn
  protocol  = "email"
  endpoint  = var.email
}

locals {
  # An alarm is raised by any count above zero in an hour, unless it says otherwise.
  usual_alarm = {
    namespace  = "CloudJanitor"
    dimensions = { Stack = var.name }
    statistic  = "Sum"
    period     = 3600
    periods    = 1
    operator   = "GreaterThanThreshold"
    threshold  = 0
    missing    = "notBreaching"
  }
  alarms = {
    dead-letters = merge(local.usual_alarm, {
      description = "A message failed five times or could not be delivered. Find the cause in the log, then redrive the dead letters."
      namespace   = "AWS/SQS"
      metric      = "ApproximateNumberOfMessagesVisible"
      dimensions  = { QueueName = aws_sqs_queue.dead_letters.name }
      statistic   = "Maximum"
      period      = 300
    })
    errors = merge(local.usual_alarm, {
      description = "The function failed or timed out. After a deployment, the usual cause is the configuration, and the log names the mistake."
      namespace   = "AWS/Lambda"
      metric      = "Errors"
      dimensions  = { FunctionName = var.name }
    })
    unfinished = merge(local.usual_alarm, {
      description = "Work has ended unknown or failed in two hours running. Run janitor doctor ${local.flags}"
      metric      = "Unfinished"
      periods     = 2
    })
    budget = merge(local.usual_alarm, {
      description = "More is due for removal than the hourly limits allow. Review it with janitor scan ${local.flags}"
      metric      = "OverBudget"
    })
    sweep = merge(local.usual_alarm, {
      description = "No sweep has finished in two hours, or none yet. Run janitor doctor ${local.flags}"
      metric      = "Sweeps"
      periods     = 2
      operator    = "LessThanThreshold"
      threshold   = 1
      # A function that does not run emits nothing.
      missing = "breaching"
    })
  }
}

resource "aws_cloudwatch_metric_alarm" "this" {
  for_each = local.alarms

  alarm_name          = "${var.name}-${each.key}"
  alarm_description   = each.value.description
  namespace           = each.value.namespace
  metric_name         = each.value.metric
  dimensions          = each.value.dimensions
  statistic           = each.value.statistic
  period              = each.value.period
  evaluation_periods  = each.value.periods
  comparison_operator = each.value.operator
  threshold           = each.value.threshold
  treat_missing_data  = each.value.missing
  alarm_actions       = [aws_sns_topic.news.arn]
  ok_actions          = [aws_sns_topic.news.arn]
}

resource "aws_cloudwatch_dashboard" "this" {
  # Dashboards are global too.
  dashboard_name = "${var.name}-${local.region}"
  dashboard_body = templatefile("${path.module}/dashboard.json.tftpl", {
    name         = var.name
    region       = local.region
    alarms       = [for key in ["dead-letters", "errors", "unfinished", "budget", "sweep"] : aws_cloudwatch_metric_alarm.this[key].arn]
    queue        = aws_sqs_queue.work.name
    dead_letters = aws_sqs_queue.dead_letters.name
    log          = aws_cloudwatch_log_group.function.name
  })
}
