# What the rules are granted, for the function's role and the member role alike. go generate writes catalogue.json.

terraform {
  required_version = ">= 1.9"
}

locals {
  catalogue = jsondecode(file("${path.module}/catalogue.json"))
  running   = { for name, rule in local.catalogue.optional : name => rule if contains(setunion(var.include, var.enforce), name) }
  enforced  = [for name, write in local.catalogue.writes : write if contains(var.enforce, name)]

  # IAM has conditions for what a resource's tags say, and none for a DNS zone's.
  on_resources = [for write in values(local.catalogue.writes) : write if !write.on_zones]
  on_zones     = [for write in values(local.catalogue.writes) : write if write.on_zones]
  arns = {
    for write in local.on_resources : write.sid => "arn:${var.partition}:${write.service}:*:${var.account}:${write.resource}/*"
  }
  only_addresses = {
    "ForAllValues:StringEquals" = {
      "route53:ChangeResourceRecordSetsRecordTypes" = ["A", "AAAA"]
      "route53:ChangeResourceRecordSetsActions"     = ["CREATE", "DELETE"]
    }
  }

  reads = concat(
    [{ Sid = "Read", Action = concat(["cloudtrail:LookupEvents", "ec2:DescribeRegions"], local.catalogue.reads), Resource = "*" }],
    [for rule in values(local.running) : { Sid = "ReadFor${rule.sid}", Action = rule.reads, Resource = "*" }],
    [for write in local.enforced : { Sid = "ReadFor${write.sid}", Action = write.reads, Resource = "*" } if length(write.reads) > 0],
  )

  writes = concat(
    [for write in local.enforced : { Sid = write.sid, Action = write.actions, Resource = local.arns[write.sid] } if !write.on_zones],
    [
      for write in local.enforced : { Sid = write.sid, Action = write.actions, Resource = var.dns_zones, Condition = local.only_addresses }
      if write.on_zones && length(var.dns_zones) > 0
    ],
  )

  # These do not follow enforce: a rule is often turned off before its work is undone.
  undo = concat(
    [for write in local.on_resources : { Sid = "Undo${write.sid}", Action = write.undo, Resource = local.arns[write.sid] } if write.undo != ""],
    [
      for write in local.on_zones : { Sid = "Undo${write.sid}", Action = write.undo, Resource = var.dns_zones, Condition = local.only_addresses }
      if length(var.dns_zones) > 0
    ],
    # Without this, EC2 accepts the start of an instance whose volumes use a customer's key, and then stops it again.
    [
      for write in local.on_resources : {
        Sid       = "Undo${write.sid}WithEncryptedVolumes"
        Action    = "kms:CreateGrant"
        Resource  = "arn:${var.partition}:kms:*:*:key/*"
        Condition = { Bool = { "kms:GrantIsForAWSResource" = "true" }, StringLike = { "kms:ViaService" = "ec2.*" } }
      } if write.undo_starts
    ],
  )

  # The code checks each of these itself.
  denials = concat(
    [
      {
        Sid       = "NeverWhatIsProtected"
        Action    = flatten([for write in local.on_resources : write.actions])
        Condition = { Null = { "aws:ResourceTag/janitor:protect" = "false" } }
      },
      {
        Sid       = "NeverAnAutoScalingMember"
        Action    = flatten([for write in local.on_resources : write.actions if write.resource == "instance"])
        Condition = { Null = { "aws:ResourceTag/aws:autoscaling:groupName" = "false" } }
      },
    ],
    [
      for denial in [{
        Sid = "NeverOutsideEnforceIn"
        # An operator's undo of a DNS value needs the very action that removes one, in every account.
        Action = flatten([for write in values(local.catalogue.writes) : [write.actions, write.reads] if !(write.on_zones && var.may_undo)])
        Condition = merge(
          {
            StringNotEquals              = { "aws:PrincipalAccount" = var.enforce_in }
            "ForAllValues:StringNotLike" = { "aws:PrincipalOrgPaths" = [for id in var.enforce_in : "*/${id}/*"] }
          },
          # Lambda must still be able to delete the function's own interfaces. Only the code's calls carry this key.
          var.in_vpc ? { Null = { "lambda:SourceFunctionArn" = "false" } } : {},
        )
      }] : denial if length(var.enforce_in) > 0
    ],
  )
}
