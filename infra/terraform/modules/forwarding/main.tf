# Forwards one account's instance events, in some regions, to a cloud janitor.

terraform {
  required_version = ">= 1.9"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

data "aws_caller_identity" "this" {}

resource "aws_iam_role" "this" {
  name                 = var.name
  permissions_boundary = var.permissions_boundary
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = "sts:AssumeRole"
      Condition = { StringEquals = { "aws:SourceAccount" = data.aws_caller_identity.this.account_id } }
    }]
  })
}

resource "aws_iam_role_policy" "forward" {
  name = "forward"
  role = aws_iam_role.this.id
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "events:PutEvents", Resource = var.inbox_arn }]
  })
}

resource "aws_cloudwatch_event_rule" "signals" {
  for_each = var.regions

  region        = each.key
  name          = var.name
  description   = "Instances that appear, are registered, leave or are gone, for the cloud janitor."
  event_pattern = jsonencode(jsondecode(file("${path.module}/pattern.json")))
}

resource "aws_cloudwatch_event_target" "janitor" {
  for_each = var.regions

  region    = each.key
  rule      = aws_cloudwatch_event_rule.signals[each.key].name
  target_id = "janitor"
  arn       = var.inbox_arn
  role_arn  = aws_iam_role.this.arn

  # A rule does not retry an event that it was denied.
  depends_on = [aws_iam_role_policy.forward]
}
