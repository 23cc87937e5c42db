# The steps of drill.sh on AWS. The two share their variables.
# shellcheck shell=bash disable=SC2034,SC2154

cli=aws rule=dead-targets

amazon() { aws "$@" --region "$region" --output json; }

prepare() {
  [[ -n $region && -n $stack$function && (-z $stack || -z $function) ]] || fail "give --region, and either --stack or --function"
  deployment=(--stack "$stack" --region "$region")
  [[ -n $stack ]] || deployment=(--function "$function" --region "$region")
  account=$(amazon sts get-caller-identity | jq -er .Account) || fail "no AWS credentials work"
  image=$(amazon ssm get-parameter --name /aws/service/ami-amazon-linux-latest/al2023-ami-minimal-kernel-default-arm64 | jq -er .Parameter.Value) ||
    fail "cannot look up an image for the instances"
}

describe() {
  cat <<TEXT
In account $account, $region, this makes the stack $name: a VPC, two t4g.nano instances and a target group.
It terminates one of the two, and deletes the stack when it ends. That takes about ten minutes,
and costs under \$0.02 an hour at the list prices of us-east-1.
TEXT
}

create() {
  local outputs
  amazon cloudformation create-stack --stack-name "$name" --template-body "file://$root/infra/drill/aws.yaml" \
    --parameters "ParameterKey=Image,ParameterValue=$image" >/dev/null
  if ! amazon cloudformation wait stack-create-complete --stack-name "$name"; then
    amazon cloudformation describe-stack-events --stack-name "$name" |
      jq -r '.StackEvents[] | select(.ResourceStatus == "CREATE_FAILED") | "\(.LogicalResourceId): \(.ResourceStatusReason | tojson)"' >&2
    fail "the stack could not be made"
  fi
  outputs=$(amazon cloudformation describe-stacks --stack-name "$name" | jq -e '.Stacks[0].Outputs | map({(.OutputKey): .OutputValue}) | add')
  container=$(jq -er .Group <<<"$outputs")
  instance=$(jq -er .Doomed <<<"$outputs")
  doomed=$(jq -er .DoomedAddress <<<"$outputs")
  live=$(jq -er .LiveAddress <<<"$outputs")
  amazon elbv2 register-targets --target-group-arn "$container" --targets "Id=$doomed,Port=443" "Id=$live,Port=443" >/dev/null
}

# A target that is draining has been removed.
members() {
  amazon elbv2 describe-target-health --target-group-arn "$container" |
    jq -r '.TargetHealthDescriptions[] | select(.TargetHealth.State // "" | test("draining") | not) | .Target.Id'
}

kill_one() { amazon ec2 terminate-instances --instance-ids "$instance" >/dev/null; }

further_checks() { :; }

# To delete a stack that was never made is no error.
destroy() {
  amazon cloudformation delete-stack --stack-name "$name" && amazon cloudformation wait stack-delete-complete --stack-name "$name"
}

destroy_command() { echo "aws cloudformation delete-stack --region $region --stack-name $name"; }
