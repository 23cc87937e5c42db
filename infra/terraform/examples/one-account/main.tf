# A janitor for the provider's own account and region. It only reports until enforce names a rule.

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

variable "email" {
  description = "Gets the findings and the alarms."
  type        = string
  default     = null
}

module "janitor" {
  source = "../.."

  package = var.package
  email   = var.email
  include = ["orphan-disks", "idle-addresses"]
  enforce = []
}

output "next_step" {
  description = "Checks the deployment."
  value       = module.janitor.next_step
}
