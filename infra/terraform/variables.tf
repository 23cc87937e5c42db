variable "package" {
  description = "The path of aws.zip, from a release or from scripts/package.sh aws."
  type        = string
}

variable "name" {
  description = "Names the function, and starts the names of all else. The command takes it as --function."
  type        = string
  default     = "janitor"

  validation {
    condition     = can(regex("^[A-Za-z][A-Za-z0-9-]{0,49}$", var.name))
    error_message = "name takes up to 50 letters, digits and hyphens."
  }
}

variable "email" {
  description = "Gets the findings and the alarms, once it has confirmed the subscription."
  type        = string
  default     = null
}

variable "regions" {
  description = "The regions in scope, or [\"all\"]. Empty leaves it to the configuration, whose default is the function's own."
  type        = list(string)
  default     = []
}

variable "config" {
  description = "The configuration, as YAML or JSON text. The variables enforce and include override its lists."
  type        = string
  default     = "{}"
}

variable "enforce" {
  description = "The rules that may write, such as dead-targets. Each is also granted its write."
  type        = set(string)
  default     = []
}

variable "enforce_in" {
  description = "The only accounts and organizational units in which they write, and are granted their writes. Empty means all."
  type        = list(string)
  default     = []
}

variable "dns_zones" {
  description = "The ARNs of the private zones that stale-dns-records may write."
  type        = list(string)
  default     = []
}

variable "include" {
  description = "The optional rules that run and only report, such as orphan-disks."
  type        = set(string)
  default     = []
}

variable "exclude" {
  description = "The rules that do not run at all."
  type        = set(string)
  default     = []

  validation {
    condition     = length(setsubtract(var.exclude, module.grants.rules)) == 0
    error_message = "exclude takes the names of rules: ${join(", ", module.grants.rules)}."
  }

  validation {
    condition     = length(setintersection(var.exclude, var.enforce)) == 0
    error_message = "A rule cannot be both enforced and excluded."
  }
}

variable "organization" {
  description = "The organization's ID. It puts every active account in scope, which only the management account or a delegated administrator can list."
  type        = string
  default     = null
}

variable "organization_units" {
  description = "Limits organization to these units and those below them."
  type        = list(string)
  default     = []

  validation {
    condition     = length(var.organization_units) == 0 || var.organization != null
    error_message = "organization_units limits organization, so give that too."
  }
}

variable "member_role_name" {
  description = "The name of the roles in aws.roles. With organization, the default is cloud-janitor."
  type        = string
  default     = null
}

variable "organization_id" {
  description = "Every account of this organization may forward events here. It is not needed with organization."
  type        = string
  default     = null
}

variable "forwarding_accounts" {
  description = "Further accounts that may forward events here."
  type        = list(string)
  default     = []
}

variable "notify_secrets" {
  description = "The full ARNs of the secrets that the configuration's notify names."
  type        = list(string)
  default     = []
}

variable "topic_format" {
  description = "text suits e-mail. chat is the shape that Amazon Q Developer posts to Slack or Teams."
  type        = string
  default     = "text"

  validation {
    condition     = contains(["text", "chat"], var.topic_format)
    error_message = "topic_format is text or chat."
  }
}

variable "kubeconfig_secrets" {
  description = "The full ARNs of the secrets that the configuration's clusters name."
  type        = list(string)
  default     = []
}

variable "eks_clusters" {
  description = "The ARNs of the EKS clusters that the janitor's configuration names."
  type        = list(string)
  default     = []
}

variable "subnets" {
  description = "Private subnets that reach a private API server, and AWS's APIs by NAT or endpoints."
  type        = list(string)
  default     = []
}

variable "security_groups" {
  description = "The function's security groups. Needed with subnets."
  type        = list(string)
  default     = []
}

variable "permissions_boundary" {
  description = "The ARN of a policy that bounds the role."
  type        = string
  default     = null
}

variable "sweep_minutes" {
  description = "Minutes between sweeps."
  type        = number
  default     = 30

  validation {
    condition     = var.sweep_minutes >= 5 && var.sweep_minutes <= 60
    error_message = "sweep_minutes is 5 to 60: the alarms expect a sweep in every hour."
  }
}

variable "concurrency" {
  description = "The most invocations at once. Each takes an equal share of limits.callsPerSecond."
  type        = number
  default     = 2

  validation {
    condition     = var.concurrency >= 2 && var.concurrency <= 100
    error_message = "concurrency is 2 to 100."
  }
}

variable "log_days" {
  description = "Days for which the log is kept."
  type        = number
  default     = 30
}

variable "protect_state" {
  description = "Keeps the table from being deleted. Its ledger cannot be learned again, and its journal is what undo needs."
  type        = bool
  default     = true
}
