variable "janitor_role_arn" {
  description = "The output role_arn of the janitor."
  type        = string
}

variable "role_name" {
  description = "The same as the janitor's member_role_name."
  type        = string
  default     = "cloud-janitor"
}

variable "operator_arn" {
  description = "A role or user that runs the command line. It may assume this role, which gains what undo and doctor need."
  type        = string
  default     = null
}

variable "organization" {
  description = "The organization's ID. The role can then be assumed only while the caller's account belongs to it."
  type        = string
  default     = null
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

variable "eks_clusters" {
  description = "The ARNs of the EKS clusters that the janitor's configuration names."
  type        = list(string)
  default     = []
}

variable "permissions_boundary" {
  description = "The ARN of a policy that bounds the role."
  type        = string
  default     = null
}
