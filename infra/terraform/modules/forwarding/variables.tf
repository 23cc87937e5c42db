variable "inbox_arn" {
  description = "The output inbox_arn of the janitor."
  type        = string
}

variable "regions" {
  description = "The regions whose events are forwarded. In the janitor's own account, leave out its own region."
  type        = set(string)
}

variable "name" {
  description = "The name of the role, and of the rule in each region."
  type        = string
  default     = "cloud-janitor-events"
}

variable "permissions_boundary" {
  description = "The ARN of a policy that bounds the role."
  type        = string
  default     = null
}
