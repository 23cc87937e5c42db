# A janitor in a tooling account that is neither the management account nor a delegated administrator.
# Such an account cannot list the organization, so the accounts are named. Dead targets go in dev, and are only reported elsewhere.
# Each further account needs a provider and the two modules.

terraform {
  required_version = ">= 1.9"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

variable "package" {
  description = "The path of aws.zip, from a release or from scripts/package.sh aws."
  type        = string
}

variable "organization" {
  description = "The organization's ID. Only its accounts may forward events, or assume the member roles."
  type        = string
}

variable "accounts" {
  description = "The IDs of the accounts to watch."
  type        = object({ dev = string, prod = string })
}

variable "deployment_role" {
  description = "The role that Terraform assumes in each of them."
  type        = string
  default     = "terraform"
}

locals {
  regions    = ["us-east-2", "eu-west-1"]
  enforce    = ["dead-targets"]
  enforce_in = [var.accounts.dev]
  include    = ["orphan-disks", "idle-addresses"]
}

provider "aws" {
  region = local.regions[0]
}

module "janitor" {
  source = "../.."

  package          = var.package
  regions          = local.regions
  enforce          = local.enforce
  enforce_in       = local.enforce_in
  include          = local.include
  member_role_name = "cloud-janitor"
  organization_id  = var.organization
  config           = jsonencode({ aws = { roles = [for id in values(var.accounts) : "arn:aws:iam::${id}:role/cloud-janitor"] } })
}

module "own_events" {
  source = "../../modules/forwarding"

  inbox_arn = module.janitor.inbox_arn
  regions   = slice(local.regions, 1, length(local.regions))
}

provider "aws" {
  alias  = "dev"
  region = local.regions[0]

  assume_role {
    role_arn = "arn:aws:iam::${var.accounts.dev}:role/${var.deployment_role}"
  }
}

module "dev_role" {
  source    = "../../modules/member-role"
  providers = { aws = aws.dev }

  janitor_role_arn = module.janitor.role_arn
  organization     = var.organization
  enforce          = local.enforce
  enforce_in       = local.enforce_in
  include          = local.include
}

module "dev_events" {
  source    = "../../modules/forwarding"
  providers = { aws = aws.dev }

  inbox_arn = module.janitor.inbox_arn
  regions   = local.regions
}

provider "aws" {
  alias  = "prod"
  region = local.regions[0]

  assume_role {
    role_arn = "arn:aws:iam::${var.accounts.prod}:role/${var.deployment_role}"
  }
}

module "prod_role" {
  source    = "../../modules/member-role"
  providers = { aws = aws.prod }

  janitor_role_arn = module.janitor.role_arn
  organization     = var.organization
  enforce          = local.enforce
  enforce_in       = local.enforce_in
  include          = local.include
}

module "prod_events" {
  source    = "../../modules/forwarding"
  providers = { aws = aws.prod }

  inbox_arn = module.janitor.inbox_arn
  regions   = local.regions
}

output "next_step" {
  description = "Checks the deployment."
  value       = module.janitor.next_step
}
