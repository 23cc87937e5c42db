output "statements" {
  description = "The statements of the role's policy."
  value = concat(
    [for statement in concat(local.reads, local.writes) : merge(statement, { Effect = "Allow" })],
    [for statement in local.undo : merge(statement, { Effect = "Allow" }) if var.may_undo],
    [for statement in local.denials : merge(statement, { Effect = "Deny", Resource = "*" })],
  )
}

output "running" {
  description = "The optional rules that run."
  value       = keys(local.running)
}

output "rules" {
  description = "The names of all rules."
  value       = local.catalogue.rules
}
