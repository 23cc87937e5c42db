# The role by which a cloud janitor in another account works in this one.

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

data "aws_partition" "this" {}

module "grants" {
  source = "../grants"

  enforce    = var.enforce
  enforce_in = var.enforce_in
  include    = var.include
  dns_zones  = var.dns_zones
  partition  = data.aws_partition.this.partition
  account    = data.aws_caller_identity.this.account_id
  may_undo   = var.operator_arn != null
}

resource "aws_iam_role" "this" {
  name                 = var.role_name
  description          = "Lets the cloud janitor read this account, and write for the rules that are turned on."
  permissions_boundary = var.permissions_boundary
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [merge(
      { Effect = "Allow", Principal = { AWS = compact([var.janitor_role_arn, var.operator_arn]) }, Action = "sts:AssumeRole" },
      var.organization == null ? {} : { Condition = { StringEquals = { "aws:PrincipalOrgID" = var.organization } } },
    )]
  })
}

resource "aws_iam_role_policy" "rules" {
  name = "rules"
  role = aws_iam_role.this.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(module.grants.statements, [
      for statement in [
        { Sid = "Eks", Effect = "Allow", Action = "eks:DescribeCluster", Resource = var.eks_clusters },
        { Sid = "Doctor", Effect = "Allow", Action = "iam:SimulatePrincipalPolicy", Resource = var.operator_arn == null ? [] : [local.role_arn] },
      ] : statement if length(statement.Resource) > 0
    ])
  })
}

locals {
  role_arn = "arn:${data.aws_partition.this.partition}:iam::${data.aws_caller_identity.this.account_id}:role/${var.role_name}"
}

output "role_arn" {
  description = "Add it to aws.roles in the janitor's configuration, unless the janitor lists the organization itself."
  value       = aws_iam_role.this.arn
}
