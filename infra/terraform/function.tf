# The janitor on AWS: the same deployment as template.yaml makes. With the defaults it only reports.

data "aws_caller_identity" "this" {}

data "aws_partition" "this" {}

data "aws_region" "this" {}

locals {
  account   = data.aws_caller_identity.this.account_id
  partition = data.aws_partition.this.partition
  region    = data.aws_region.this.region

  member_role = var.organization == null ? var.member_role_name : coalesce(var.member_role_name, "cloud-janitor")
  flags       = "--function ${var.name} --region ${local.region}"

  settings = {
    JANITOR_CONFIG = var.config
    JANITOR_STATE  = "dynamodb://${aws_dynamodb_table.state.name}"
    # "none" still overrides the configuration's list, which an absent variable would not.
    JANITOR_ENFORCE            = coalesce(join(",", var.enforce), "none")
    JANITOR_INCLUDE            = coalesce(join(",", module.grants.running), "none")
    JANITOR_ENFORCE_IN         = join(",", var.enforce_in)
    JANITOR_EXCLUDE            = join(",", var.exclude)
    JANITOR_DNS_ZONES          = join(",", var.dns_zones)
    JANITOR_REGIONS            = join(",", var.regions)
    JANITOR_ORGANIZATION_ROLE  = var.organization == null ? "" : local.member_role
    JANITOR_ORGANIZATION_UNITS = join(",", var.organization_units)
    JANITOR_QUEUE_URL          = aws_sqs_queue.work.url
    JANITOR_TOPIC_ARN          = aws_sns_topic.news.arn
    JANITOR_TOPIC_FORMAT       = var.topic_format
    JANITOR_CONCURRENCY        = tostring(var.concurrency)
  }
  environment = { for name, value in local.settings : name => value if value != "" }
}

resource "aws_lambda_function" "this" {
  function_name    = var.name
  description      = "Finds, and for the enforced rules removes, what dead instances leave behind."
  filename         = var.package
  source_code_hash = filebase64sha256(var.package)
  handler          = "bootstrap"
  runtime          = "provided.al2023"
  architectures    = ["arm64"]
  memory_size      = 512
  timeout          = 300
  role             = aws_iam_role.function.arn

  environment {
    variables = local.environment
  }

  logging_config {
    log_format = "Text"
    log_group  = aws_cloudwatch_log_group.function.name
  }

  dynamic "vpc_config" {
    for_each = length(var.subnets) > 0 ? [true] : []

    content {
      subnet_ids         = var.subnets
      security_group_ids = var.security_groups
    }
  }

  # A rule must have its grant before it is enforced.
  depends_on = [aws_iam_role_policy.rules, aws_iam_role_policy.deployment]

  lifecycle {
    # Lambda's own refusal repeats every value, secrets included.
    precondition {
      condition     = length(base64encode(jsonencode(local.environment))) * 3 / 4 <= 4096
      error_message = "config and the other settings are too long for the 4 KB of Lambda's environment."
    }
  }
}

# Follow-ups feed the function's own queue, which Lambda would take for a loop and drop. The code bounds them itself.
resource "aws_lambda_function_recursion_config" "this" {
  function_name  = aws_lambda_function.this.function_name
  recursive_loop = "Allow"
}

resource "aws_lambda_event_source_mapping" "work" {
  function_name                      = aws_lambda_function.this.arn
  event_source_arn                   = aws_sqs_queue.work.arn
  batch_size                         = 1000
  maximum_batching_window_in_seconds = 5
  function_response_types            = ["ReportBatchItemFailures"]

  scaling_config {
    maximum_concurrency = var.concurrency
  }
}

resource "aws_cloudwatch_log_group" "function" {
  name              = "/aws/lambda/${var.name}"
  retention_in_days = var.log_days
}

resource "aws_dynamodb_table" "state" {
  name                        = "${var.name}-state"
  billing_mode                = "PAY_PER_REQUEST"
  hash_key                    = "pk"
  range_key                   = "sk"
  deletion_protection_enabled = var.protect_state

  attribute {
    name = "pk"
    type = "S"
  }

  attribute {
    name = "sk"
    type = "S"
  }

  ttl {
    attribute_name = "expires"
    enabled        = true
  }

  point_in_time_recovery {
    enabled = true
  }

  server_side_encryption {
    enabled = true
  }
}
