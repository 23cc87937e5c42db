module "grants" {
  source = "./modules/grants"

  enforce    = var.enforce
  enforce_in = var.enforce_in
  include    = var.include
  dns_zones  = var.dns_zones
  partition  = local.partition
  account    = local.account
  in_vpc     = length(var.subnets) > 0
}

resource "aws_iam_role" "function" {
  # Roles are global, and each region may have a janitor of this name.
  name                 = "${var.name}-${local.region}"
  permissions_boundary = var.permissions_boundary
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "lambda.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

resource "aws_iam_role_policy" "rules" {
  name   = "rules"
  role   = aws_iam_role.function.id
  policy = jsonencode({ Version = "2012-10-17", Statement = module.grants.statements })
}

locals {
  list_units = ["organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent"]
  secrets    = { Receivers = var.notify_secrets, Kubeconfigs = var.kubeconfig_secrets }

  # One that has no resource is left out.
  statements = concat(
    [
      {
        Sid      = "State"
        Action   = ["dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"]
        Resource = [aws_dynamodb_table.state.arn]
      },
      {
        Sid      = "Queue"
        Action   = ["sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage", "sqs:SendMessage"]
        Resource = [aws_sqs_queue.work.arn]
      },
      { Sid = "Tell", Action = "sns:Publish", Resource = [aws_sns_topic.news.arn] },
      { Sid = "EncryptWhatIsTold", Action = ["kms:Decrypt", "kms:GenerateDataKey"], Resource = [aws_kms_key.topic.arn] },
      { Sid = "Log", Action = ["logs:CreateLogStream", "logs:PutLogEvents"], Resource = ["${aws_cloudwatch_log_group.function.arn}:*"] },
      merge(
        { Sid = "Members", Action = "sts:AssumeRole", Resource = [for name in compact([local.member_role]) : "arn:${local.partition}:iam::*:role/${name}"] },
        var.organization == null ? {} : { Condition = { StringEquals = { "aws:ResourceOrgID" = var.organization } } },
      ),
      {
        Sid      = "ListAccounts"
        Action   = length(var.organization_units) > 0 ? local.list_units : ["organizations:ListAccounts"]
        Resource = var.organization == null ? [] : ["*"]
      },
      { Sid = "ListUnitsOfEnforceIn", Action = local.list_units, Resource = strcontains(join("", var.enforce_in), "-") ? ["*"] : [] },
      { Sid = "Eks", Action = "eks:DescribeCluster", Resource = var.eks_clusters },
      # Lambda manages the function's interfaces with this role. Only the code's calls carry the key, so the code gains nothing.
      {
        Sid       = "LambdasOwnInterfaces"
        Action    = ["ec2:AssignPrivateIpAddresses", "ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface", "ec2:UnassignPrivateIpAddresses"]
        Resource  = length(var.subnets) > 0 ? ["*"] : []
        Condition = { Null = { "lambda:SourceFunctionArn" = "true" } }
      },
    ],
    [for sid, arns in local.secrets : { Sid = sid, Action = "secretsmanager:GetSecretValue", Resource = arns }],
    [
      for sid, arns in local.secrets : {
        Sid       = "Decrypt${sid}"
        Action    = "kms:Decrypt"
        Resource  = length(arns) > 0 ? ["*"] : []
        Condition = { StringLike = { "kms:ViaService" = "secretsmanager.*.amazonaws.com", "kms:EncryptionContext:SecretARN" = arns } }
      }
    ],
  )
}

resource "aws_iam_role_policy" "deployment" {
  name = "deployment"
  role = aws_iam_role.function.id
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [for statement in local.statements : merge(statement, { Effect = "Allow" }) if length(statement.Resource) > 0]
  })
}
