variable "enforce" {
  description = "The rules that may write."
  type        = set(string)

  validation {
    condition     = length(setsubtract(var.enforce, keys(local.catalogue.writes))) == 0
    error_message = "enforce takes only the rules that write on AWS: ${join(", ", keys(local.catalogue.writes))}."
  }
}

variable "include" {
  description = "The optional rules that run."
  type        = set(string)

  validation {
    condition     = length(setsubtract(var.include, keys(local.catalogue.optional))) == 0
    error_message = "include takes only the optional rules of AWS: ${join(", ", keys(local.catalogue.optional))}."
  }
}

variable "enforce_in" {
  description = "The only accounts and units in which writes are granted."
  type        = list(string)

  validation {
    condition     = alltrue([for id in var.enforce_in : can(regex("^(\\d{12}|ou-[0-9a-z]+-[0-9a-z]+|r-[0-9a-z]+)$", id))])
    error_message = "enforce_in takes accounts' 12 digits and units' IDs."
  }
}

variable "dns_zones" {
  description = "The zones that may be written."
  type        = list(string)

  validation {
    condition     = alltrue([for zone in var.dns_zones : can(regex("^arn:[a-z-]+:route53:::hostedzone/[A-Z0-9]+$", zone))])
    error_message = "dns_zones takes ARNs, such as arn:aws:route53:::hostedzone/ID."
  }
}

variable "partition" {
  description = "The partition of the role."
  type        = string
}

variable "account" {
  description = "The account of the role."
  type        = string
}

variable "may_undo" {
  description = "Whether an operator uses the role for undo."
  type        = bool
  default     = false
}

variable "in_vpc" {
  description = "Whether Lambda needs the role for the function's own interfaces."
  type        = bool
  default     = false
}
