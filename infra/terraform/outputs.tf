output "next_step" {
  description = "Checks the configuration, the state, the role's permissions and that events reach the function."
  value       = "janitor doctor ${local.flags}"
}

output "function_name" {
  description = "For --function, and for aws lambda invoke."
  value       = aws_lambda_function.this.function_name
}

output "state" {
  description = "The state, as --state takes it."
  value       = local.settings.JANITOR_STATE
}

output "role_arn" {
  description = "The function's role, for the module member-role and for EKS access entries."
  value       = aws_iam_role.function.arn
}

output "inbox_arn" {
  description = "The bus to which the module forwarding sends."
  value       = aws_cloudwatch_event_bus.inbox.arn
}

output "topic_arn" {
  description = "Carries the findings and the alarms."
  value       = aws_sns_topic.news.arn
}

output "log_group" {
  description = "Holds one JSON line for each finding."
  value       = aws_cloudwatch_log_group.function.name
}

output "dead_letters_url" {
  description = "For aws sqs receive-message and purge-queue."
  value       = aws_sqs_queue.dead_letters.url
}

output "redrive" {
  description = "Moves the dead letters back to the queue."
  value       = "aws sqs start-message-move-task --region ${local.region} --source-arn ${aws_sqs_queue.dead_letters.arn} --destination-arn ${aws_sqs_queue.work.arn}"
}
