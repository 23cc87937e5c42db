AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Cloud janitor. It only reports until a rule is turned on.

Metadata:
  AWS::CloudFormation::Interface:
    ParameterGroups:
      - Label: {default: Start here}
        Parameters: [Email, Regions, Config]
      - Label: {default: What it may remove}
        Parameters:
          # generated from the catalogue: aws-enforcing-parameters
          - EnforceDeadTargets
          - EnforceDuplicateInstances
          - EnforceLeakedInterfaces
          - EnforceStaleRoutes
          - EnforceStaleDnsRecords
          # end of the generated part
          - EnforceIn
          - DnsZones
      - Label: {default: What it reports}
        Parameters:
          # generated from the catalogue: aws-including-parameters
          - IncludeStaleDnsRecords
          - IncludeOrphanDisks
          - IncludeIdleAddresses
          - IncludeDeletedClusters
          # end of the generated part
          - Exclude
      - Label: {default: Many accounts}
        Parameters: [Organization, OrganizationUnits, MemberRoleName, OrganizationId, ForwardingAccounts]
      - Label: {default: Notifications}
        Parameters: [NotifySecrets, TopicFormat]
      - Label: {default: Kubernetes clusters}
        Parameters: [KubeconfigSecrets, EksClusters, Subnets, SecurityGroups]
      - Label: {default: Seldom changed}
        Parameters: [PermissionsBoundary, SweepMinutes, Concurrency, LogDays, QueuePolicyRevision]

# sam deploy --guided asks in the order below, which is that of the groups.
Parameters:
  Email:
    Type: String
    Default: ""
    AllowedPattern: ^([^@\s]+@[^@\s]+)?$
    Description: Optional. Gets the findings and the alarms, once it has confirmed the subscription.
  Regions:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^([a-z]+(-[a-z]+)+-\d+|all)?$
    Description: Optional. The regions in scope, or all for those that each account has enabled. It sets aws.regions.
  Config:
    Type: String
    Default: "{}"
    MinLength: 2
    MaxLength: 3200
    # Lambda allows 4 KB for all of the environment as JSON, and its refusal repeats every value, secrets included. The look-ahead
    # counts in twos: two plain characters, or one of any other kind, such as a quote or a line break, which JSON escapes.
    # SAM cuts a value at its first space unless quotes reach it. What is left of "aws: {vpcs: [...]}" would be valid, and have no scope.
    AllowedPattern: ^(?=(?>[\x20\x21\x23-\x5b\x5d-\x7e]{2}|[\s\S]){1,1600}$)(?:base64:[A-Za-z0-9+/]+=*|\{\S*\}|[^:{\s]+|[\s\S]*\s[\s\S]*)$
    ConstraintDescription: >-
      is too long for Lambda's environment, or was cut at its first space. It may have 3,200 characters, of which each quote, backslash
      and line break counts two or three times, so write it as one line of YAML. Against the cut, put single quotes inside the double ones,
      or give base64:TEXT
    Description: The configuration, as YAML or JSON text or as base64:TEXT, which needs no quotes. The Enforce and Include parameters override its lists.
  # generated from the catalogue: aws-parameters
  EnforceDeadTargets:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Deregister the targets of dead instances.
  EnforceDuplicateInstances:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Stop proven duplicate instances, and terminate them after duplicates.stopFirst, which is 24 hours unless it is set.
  EnforceLeakedInterfaces:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Delete the interfaces that the VPC CNI, or one of interfaces.makers, left behind. This cannot be undone.
  EnforceStaleRoutes:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Delete blackhole routes inside the configuration's podCIDRs.
  EnforceStaleDnsRecords:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Remove the addresses of dead instances from the A and AAAA records of DnsZones.
  EnforceIn:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(\d{12}|ou-[0-9a-z]+-[0-9a-z]+|r-[0-9a-z]+)?$
    Description: Optional. The only accounts and organizational units in which the enforced rules write, and are granted their writes. It sets enforceIn.
  DnsZones:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:route53:::hostedzone/[A-Z0-9]+)?$
    Description: The ARNs of the private zones that EnforceStaleDnsRecords may write, as in arn:aws:route53:::hostedzone/ID. It sets dns.zones.
  IncludeStaleDnsRecords:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Report a DNS value of a dead machine.
  IncludeOrphanDisks:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Report a disk that is attached to nothing, with its cost.
  IncludeIdleAddresses:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Report a public address that nothing uses, with its cost.
  IncludeDeletedClusters:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Report all that a deleted Kubernetes cluster has left, with its cost.
  # end of the generated part
  Exclude:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^([a-z]+(-[a-z]+)+)?$
    Description: Optional. The names of rules that do not run at all, such as duplicate-instances. It sets exclude.
  Organization:
    Type: String
    Default: ""
    AllowedPattern: ^(o-[a-z0-9]{10,32})?$
    Description: Optional. The organization's ID. It puts every active account in scope; then run scripts/deploy-organization.sh.
  OrganizationUnits:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(ou-[0-9a-z]+-[0-9a-z]+)?$
    Description: Optional. Limits Organization to these units and those below them.
  MemberRoleName:
    Type: String
    Default: ""
    AllowedPattern: ^[\w+=,.@-]{0,64}$
    Description: Optional. The name of the roles in aws.roles, as made by infra/member-role.yaml. With Organization, the default is cloud-janitor.
  OrganizationId:
    Type: String
    Default: ""
    AllowedPattern: ^(o-[a-z0-9]{10,32})?$
    Description: Optional, and not needed with Organization. Every account of this organization may forward events here.
  ForwardingAccounts:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(\d{12})?$
    Description: Optional. Further accounts that may forward events here.
  NotifySecrets:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:secretsmanager:.+)?$
    Description: Optional. The full ARNs of the secrets that the configuration's notify names.
  TopicFormat:
    Type: String
    Default: text
    AllowedValues: [text, chat]
    Description: text suits e-mail. chat is the shape that Amazon Q Developer posts to Slack or Teams.
  KubeconfigSecrets:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:secretsmanager:.+)?$
    Description: Optional. The full ARNs of the secrets that the configuration's clusters name.
  EksClusters:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:eks:.+)?$
    Description: Optional. The ARNs of the EKS clusters that the configuration names, in any account.
  Subnets:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(subnet-[0-9a-f]+)?$
    Description: Optional. Private subnets that reach a private API server, and AWS's APIs by NAT or endpoints.
  SecurityGroups:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(sg-[0-9a-f]+)?$
    Description: The function's security groups. Needed with Subnets.
  PermissionsBoundary:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:iam::(\d{12}|aws):policy/)?[\w+=,.@/-]*$
    Description: Optional. The policy that bounds the role, by its ARN or by its name in this account.
  SweepMinutes:
    Type: Number
    Default: 30
    MinValue: 5
    # The alarms on sweeps expect one in every hour.
    MaxValue: 60
    Description: Minutes between sweeps.
  Concurrency:
    Type: Number
    Default: 2
    MinValue: 2
    MaxValue: 100
    Description: The most invocations at once. Each takes an equal share of limits.callsPerSecond.
  LogDays:
    Type: Number
    Default: 30
    AllowedValues: [7, 14, 30, 60, 90, 180, 365, 731]
    Description: Days for which the log is kept.
  QueuePolicyRevision:
    Type: Number
    Default: 1
    MinValue: 1
    Description: Raise it to write the queues' policies again, when janitor doctor finds one missing.

Rules:
  UnitsNeedAnOrganization:
    RuleCondition: !Equals [!Ref Organization, ""]
    Assertions:
      - Assert:
          Fn::EachMemberEquals: [!Ref OrganizationUnits, ""]
        AssertDescription: OrganizationUnits limits Organization, so give that parameter too.
  # generated from the catalogue: aws-exclusions
  DeadTargetsIsNotExcluded:
    RuleCondition: !Equals [!Ref EnforceDeadTargets, "true"]
    Assertions:
      - Assert: !Not [{"Fn::Contains": [!Ref Exclude, dead-targets]}]
        AssertDescription: EnforceDeadTargets is on, so take dead-targets out of Exclude.
  DuplicateInstancesIsNotExcluded:
    RuleCondition: !Equals [!Ref EnforceDuplicateInstances, "true"]
    Assertions:
      - Assert: !Not [{"Fn::Contains": [!Ref Exclude, duplicate-instances]}]
        AssertDescription: EnforceDuplicateInstances is on, so take duplicate-instances out of Exclude.
  LeakedInterfacesIsNotExcluded:
    RuleCondition: !Equals [!Ref EnforceLeakedInterfaces, "true"]
    Assertions:
      - Assert: !Not [{"Fn::Contains": [!Ref Exclude, leaked-interfaces]}]
        AssertDescription: EnforceLeakedInterfaces is on, so take leaked-interfaces out of Exclude.
  StaleRoutesIsNotExcluded:
    RuleCondition: !Equals [!Ref EnforceStaleRoutes, "true"]
    Assertions:
      - Assert: !Not [{"Fn::Contains": [!Ref Exclude, stale-routes]}]
        AssertDescription: EnforceStaleRoutes is on, so take stale-routes out of Exclude.
  StaleDnsRecordsIsNotExcluded:
    RuleCondition: !Equals [!Ref EnforceStaleDnsRecords, "true"]
    Assertions:
      - Assert: !Not [{"Fn::Contains": [!Ref Exclude, stale-dns-records]}]
        AssertDescription: EnforceStaleDnsRecords is on, so take stale-dns-records out of Exclude.
  # end of the generated part

Conditions:
  # generated from the catalogue: aws-conditions
  DeadTargets: !Equals [!Ref EnforceDeadTargets, "true"]
  DuplicateInstances: !Equals [!Ref EnforceDuplicateInstances, "true"]
  LeakedInterfaces: !Equals [!Ref EnforceLeakedInterfaces, "true"]
  StaleRoutes: !Equals [!Ref EnforceStaleRoutes, "true"]
  StaleDnsRecords: !Equals [!Ref EnforceStaleDnsRecords, "true"]
  StaleDnsRecordsOnZones: !And [!Condition StaleDnsRecords, !Condition HasZones]
  RunsStaleDnsRecords: !Or [!Condition StaleDnsRecords, !Equals [!Ref IncludeStaleDnsRecords, "true"]]
  RunsOrphanDisks: !Equals [!Ref IncludeOrphanDisks, "true"]
  RunsIdleAddresses: !Equals [!Ref IncludeIdleAddresses, "true"]
  RunsDeletedClusters: !Equals [!Ref IncludeDeletedClusters, "true"]
  HasZones: !Not [!Equals [!Join ["", !Ref DnsZones], ""]]
  HasEnforceIn: !Not [!Equals [!Join ["", !Ref EnforceIn], ""]]
  # end of the generated part
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  BoundaryIsArn: !Equals [!Select [0, !Split [":", !Ref PermissionsBoundary]], arn]
  InChina: !Equals [!Ref "AWS::Partition", aws-cn]
  InGovCloud: !Equals [!Ref "AWS::Partition", aws-us-gov]
  HasEmail: !Not [!Equals [!Ref Email, ""]]
  HasMembers: !Not [!Equals [!Ref MemberRoleName, ""]]
  CoversOrganization: !Not [!Equals [!Ref Organization, ""]]
  HasUnits: !Not [!Equals [!Join ["", !Ref OrganizationUnits], ""]]
  # Of the IDs that EnforceIn takes, only a unit's has a hyphen.
  EnforcesInUnits: !Not [!Equals [!Select [0, !Split ["-", !Join [",", !Ref EnforceIn]]], !Join [",", !Ref EnforceIn]]]
  HasOrganization: !Or [!Condition CoversOrganization, !Not [!Equals [!Ref OrganizationId, ""]]]
  HasNotifySecrets: !Not [!Equals [!Join ["", !Ref NotifySecrets], ""]]
  HasForwarders: !Not [!Equals [!Join ["", !Ref ForwardingAccounts], ""]]
  HasSecrets: !Not [!Equals [!Join ["", !Ref KubeconfigSecrets], ""]]
  HasEks: !Not [!Equals [!Join ["", !Ref EksClusters], ""]]
  InVpc: !Not [!Equals [!Join ["", !Ref Subnets], ""]]

Resources:
  Function:
    Type: AWS::Serverless::Function
    Metadata:
      # SAM's Go builder does not strip the program. This one copies CodeUri, which must hold go.mod, and runs its Makefile.
      BuildMethod: makefile
    Properties:
      Description: Finds, and for the enforced rules removes, what dead instances leave behind.
      CodeUri: .
      Handler: bootstrap
      Runtime: provided.al2023
      Architectures: [arm64]
      MemorySize: 512
      Timeout: 300
      # Follow-ups feed the function's own queue, which Lambda would take for a loop and drop. The code bounds them itself.
      RecursiveLoop: Allow
      Role: !GetAtt Role.Arn
      LoggingConfig:
        LogGroup: !Ref Log
      VpcConfig: !If
        - InVpc
        - SubnetIds: !Ref Subnets
          SecurityGroupIds: !Ref SecurityGroups
        - !Ref AWS::NoValue
      Environment:
        Variables:
          JANITOR_CONFIG: !Ref Config
          JANITOR_STATE: !Sub dynamodb://${Table}
          # With every rule off this is only commas, which still overrides the configuration's list.
          JANITOR_ENFORCE: !Join
            - ","
            -
              # generated from the catalogue: aws-enforced
              - !If [DeadTargets, dead-targets, ""]
              - !If [DuplicateInstances, duplicate-instances, ""]
              - !If [LeakedInterfaces, leaked-interfaces, ""]
              - !If [StaleRoutes, stale-routes, ""]
              - !If [StaleDnsRecords, stale-dns-records, ""]
              # end of the generated part
          JANITOR_INCLUDE: !Join
            - ","
            -
              # generated from the catalogue: aws-included
              - !If [RunsStaleDnsRecords, stale-dns-records, ""]
              - !If [RunsOrphanDisks, orphan-disks, ""]
              - !If [RunsIdleAddresses, idle-addresses, ""]
              - !If [RunsDeletedClusters, deleted-clusters, ""]
              # end of the generated part
          JANITOR_ENFORCE_IN: !Join [",", !Ref EnforceIn]
          JANITOR_EXCLUDE: !Join [",", !Ref Exclude]
          JANITOR_DNS_ZONES: !Join [",", !Ref DnsZones]
          JANITOR_REGIONS: !Join [",", !Ref Regions]
          JANITOR_ORGANIZATION_ROLE: !If [CoversOrganization, !If [HasMembers, !Ref MemberRoleName, cloud-janitor], ""]
          JANITOR_ORGANIZATION_UNITS: !Join [",", !Ref OrganizationUnits]
          JANITOR_QUEUE_URL: !Ref Queue
          JANITOR_TOPIC_ARN: !Ref Topic
          JANITOR_TOPIC_FORMAT: !Ref TopicFormat
          JANITOR_STACK: !Ref AWS::StackName
          JANITOR_CONCURRENCY: !Ref Concurrency
      Events:
        Work:
          Type: SQS
          Properties:
            Queue: !GetAtt Queue.Arn
            BatchSize: 1000
            MaximumBatchingWindowInSeconds: 5
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig:
              MaximumConcurrency: !Ref Concurrency

  Role:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If
        - HasBoundary
        - !If [BoundaryIsArn, !Ref PermissionsBoundary, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}"]
        - !Ref AWS::NoValue
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: rules
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # generated from the catalogue: aws-statements
              - Sid: Read
                Effect: Allow
                Action:
                  - cloudtrail:LookupEvents
                  - ec2:DescribeRegions
                  - ec2:DescribeInstanceTypes
                  - ec2:DescribeInstances
                  - ec2:DescribeNetworkInterfaces
                  - ec2:DescribeRouteTables
                  - ec2:DescribeSpotInstanceRequests
                  - ec2:DescribeSubnets
                  - elasticloadbalancing:DescribeLoadBalancers
                  - elasticloadbalancing:DescribeTags
                  - elasticloadbalancing:DescribeTargetGroups
                  - elasticloadbalancing:DescribeTargetHealth
                Resource: "*"
              - !If
                - RunsStaleDnsRecords
                - Sid: ReadForStaleDnsRecords
                  Effect: Allow
                  Action:
                    - ec2:DescribeAddresses
                    - ec2:DescribeRegions
                    - route53:GetHostedZone
                    - route53:ListHostedZones
                    - route53:ListResourceRecordSets
                    - route53:ListTagsForResource
                    - route53profiles:ListProfileAssociations
                    - route53profiles:ListProfileResourceAssociations
                    - route53profiles:ListProfiles
                  Resource: "*"
                - !Ref AWS::NoValue
              - !If
                - RunsOrphanDisks
                - Sid: ReadForOrphanDisks
                  Effect: Allow
                  Action:
                    - ec2:DescribeVolumes
                  Resource: "*"
                - !Ref AWS::NoValue
              - !If
                - RunsIdleAddresses
                - Sid: ReadForIdleAddresses
                  Effect: Allow
                  Action:
                    - ec2:DescribeAddresses
                  Resource: "*"
                - !Ref AWS::NoValue
              - !If
                - RunsDeletedClusters
                - Sid: ReadForDeletedClusters
                  Effect: Allow
                  Action:
                    - ec2:DescribeSecurityGroups
                    - ec2:DescribeVolumes
                    - eks:ListClusters
                  Resource: "*"
                - !Ref AWS::NoValue
              - !If
                - DeadTargets
                - Sid: DeadTargets
                  Effect: Allow
                  Action:
                    - elasticloadbalancing:DeregisterTargets
                  Resource: !Sub arn:${AWS::Partition}:elasticloadbalancing:*:${AWS::AccountId}:targetgroup/*
                - !Ref AWS::NoValue
              - !If
                - DuplicateInstances
                - Sid: DuplicateInstances
                  Effect: Allow
                  Action:
                    - ec2:TerminateInstances
                    - ec2:StopInstances
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
                - !Ref AWS::NoValue
              - !If
                - DuplicateInstances
                - Sid: ReadForDuplicateInstances
                  Effect: Allow
                  Action:
                    - ec2:DescribeInstanceAttribute
                  Resource: "*"
                - !Ref AWS::NoValue
              - !If
                - LeakedInterfaces
                - Sid: LeakedInterfaces
                  Effect: Allow
                  Action:
                    - ec2:DeleteNetworkInterface
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:network-interface/*
                - !Ref AWS::NoValue
              - !If
                - StaleRoutes
                - Sid: StaleRoutes
                  Effect: Allow
                  Action:
                    - ec2:DeleteRoute
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:route-table/*
                - !Ref AWS::NoValue
              - !If
                - StaleDnsRecordsOnZones
                - Sid: StaleDnsRecords
                  Effect: Allow
                  Action:
                    - route53:ChangeResourceRecordSets
                  Resource: !Ref DnsZones
                  Condition:
                    ForAllValues:StringEquals:
                      route53:ChangeResourceRecordSetsRecordTypes: [A, AAAA]
                      route53:ChangeResourceRecordSetsActions: [CREATE, DELETE]
                - !Ref AWS::NoValue
              # The code checks both of these itself. They are two statements because one's conditions must all hold.
              - Sid: NeverWhatIsProtected
                Effect: Deny
                Action:
                  - elasticloadbalancing:DeregisterTargets
                  - ec2:TerminateInstances
                  - ec2:StopInstances
                  - ec2:DeleteNetworkInterface
                  - ec2:DeleteRoute
                Resource: "*"
                Condition:
                  "Null": {"aws:ResourceTag/janitor:protect": "false"}
              - Sid: NeverAnAutoScalingMember
                Effect: Deny
                Action:
                  - ec2:TerminateInstances
                  - ec2:StopInstances
                Resource: "*"
                Condition:
                  "Null": {"aws:ResourceTag/aws:autoscaling:groupName": "false"}
              # end of the generated part
        # A template cannot tell which units its account lies in, and IAM can. So this also follows an account that is moved.
        - !If
          - HasEnforceIn
          - PolicyName: only-where-enforced
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Sid: NeverOutsideEnforceIn
                  Effect: Deny
                  Action:
                    # generated from the catalogue: aws-writes
                    - elasticloadbalancing:DeregisterTargets
                    - ec2:TerminateInstances
                    - ec2:StopInstances
                    - ec2:DescribeInstanceAttribute
                    - ec2:DeleteNetworkInterface
                    - ec2:DeleteRoute
                    # end of the generated part
                    - route53:ChangeResourceRecordSets
                  Resource: "*"
                  Condition:
                    StringNotEquals: {"aws:PrincipalAccount": !Ref EnforceIn}
                    ForAllValues:StringNotLike:
                      aws:PrincipalOrgPaths: !Split [",", !Join ["", ["*/", !Join ["/*,*/", !Ref EnforceIn], "/*"]]]
                    # Lambda must still be able to delete the function's own interfaces. Only the code's calls carry this key.
                    "Null": !If [InVpc, {"lambda:SourceFunctionArn": "false"}, !Ref "AWS::NoValue"]
          - !Ref AWS::NoValue
        - PolicyName: stack
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: State
                Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:BatchWriteItem, dynamodb:PutItem, dynamodb:Query]
                Resource: !GetAtt Table.Arn
              - Sid: Queue
                Effect: Allow
                Action: [sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage, sqs:SendMessage]
                Resource: !GetAtt Queue.Arn
              - Sid: Tell
                Effect: Allow
                Action: sns:Publish
                Resource: !Ref Topic
              - Sid: EncryptWhatIsTold
                Effect: Allow
                Action: [kms:Decrypt, kms:GenerateDataKey]
                Resource: !GetAtt TopicKey.Arn
              - Sid: Log
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt Log.Arn
              - !If
                - CoversOrganization
                - Sid: Members
                  Effect: Allow
                  Action: sts:AssumeRole
                  Resource: !If
                    - HasMembers
                    - !Sub arn:${AWS::Partition}:iam::*:role/${MemberRoleName}
                    - !Sub arn:${AWS::Partition}:iam::*:role/cloud-janitor
                  Condition:
                    StringEquals: {"aws:ResourceOrgID": !Ref Organization}
                - !If
                  - HasMembers
                  - Sid: Members
                    Effect: Allow
                    Action: sts:AssumeRole
                    Resource: !Sub arn:${AWS::Partition}:iam::*:role/${MemberRoleName}
                  - !Ref AWS::NoValue
              - !If
                - CoversOrganization
                - Sid: ListAccounts
                  Effect: Allow
                  Action: !If
                    - HasUnits
                    - [organizations:ListAccountsForParent, organizations:ListOrganizationalUnitsForParent]
                    - [organizations:ListAccounts]
                  Resource: "*"
                - !Ref AWS::NoValue
              - !If
                - EnforcesInUnits
                - Sid: ListUnitsOfEnforceIn
                  Effect: Allow
                  Action: [organizations:ListAccountsForParent, organizations:ListOrganizationalUnitsForParent]
                  Resource: "*"
                - !Ref AWS::NoValue
              - !If
                - HasNotifySecrets
                - Sid: Receivers
                  Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Ref NotifySecrets
                - !Ref AWS::NoValue
              - !If
                - HasNotifySecrets
                - Sid: DecryptReceivers
                  Effect: Allow
                  Action: kms:Decrypt
                  Resource: "*"
                  Condition:
                    StringLike:
                      kms:ViaService: secretsmanager.*.amazonaws.com
                      kms:EncryptionContext:SecretARN: !Ref NotifySecrets
                - !Ref AWS::NoValue
              - !If
                - HasSecrets
                - Sid: Kubeconfigs
                  Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Ref KubeconfigSecrets
                - !Ref AWS::NoValue
              - !If
                - HasSecrets
                - Sid: DecryptKubeconfigs
                  Effect: Allow
                  Action: kms:Decrypt
                  Resource: "*"
                  Condition:
                    StringLike:
                      kms:ViaService: secretsmanager.*.amazonaws.com
                      kms:EncryptionContext:SecretARN: !Ref KubeconfigSecrets
                - !Ref AWS::NoValue
              - !If
                - HasEks
                - Sid: Eks
                  Effect: Allow
                  Action: eks:DescribeCluster
                  Resource: !Ref EksClusters
                - !Ref AWS::NoValue
              # Lambda manages the function's interfaces with this role. Only the code's calls carry the key, so the code gains nothing.
              # The usual Deny on that key would also stop leaked-interfaces and the reads of interfaces.
              - !If
                - InVpc
                - Sid: LambdasOwnInterfaces
                  Effect: Allow
                  Action:
                    - ec2:AssignPrivateIpAddresses
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
                  Condition:
                    "Null": {"lambda:SourceFunctionArn": "true"}
                - !Ref AWS::NoValue

  Log:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      RetentionInDays: !Ref LogDays

  # The ledger cannot be learned again once an instance is dead, and the journal is what undo needs.
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: true}

  # Both queues use SQS's own key: EventBridge cannot write through alias/aws/sqs.
  Queue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      # Six time-outs and the batching window, as AWS advises.
      VisibilityTimeout: 1805
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetters.Arn
        maxReceiveCount: 5

  DeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # The rules are named so that these policies can come first: a rule does not retry an event that it was denied.
  # GovCloud has only this type of queue policy.
  QueueAccess:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: !Sub EventBridge${QueuePolicyRevision}
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt Queue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${AWS::StackName}-signals
                  - !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${AWS::StackName}-sweep
                  - !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Inbox}/forwarded

  DeadLettersAccess:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref DeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: !Sub EventBridge${QueuePolicyRevision}
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeadLetters.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${AWS::StackName}-signals
                  - !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${AWS::StackName}-sweep
                  - !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Inbox}/forwarded

  Signals:
    Type: AWS::Events::Rule
    DependsOn: [QueueAccess, DeadLettersAccess]
    Properties:
      Name: !Sub ${AWS::StackName}-signals
      Description: Instances that appear, are registered, leave or are gone in this account and region.
      # infra/forward-events.yaml has the same pattern, and a test holds both to the samples in events/.
      EventPattern:
        source: [aws.ec2, aws.autoscaling, aws.config, aws.elasticloadbalancing]
        $or:
          - detail-type: [EC2 Instance State-change Notification]
            detail:
              state: [pending, running, shutting-down, terminated]
          - detail-type:
              - EC2 Spot Instance Interruption Warning
              - EC2 Instance-terminate Lifecycle Action
              - EC2 Instance Terminate Successful
          - detail-type: [AWS API Call via CloudTrail]
            detail:
              eventSource: [ec2.amazonaws.com, elasticloadbalancing.amazonaws.com]
              eventName: [RunInstances, TerminateInstances, RegisterTargets]
              errorCode: [{exists: false}]
          - detail-type: [AWS Service Event via CloudTrail]
            detail:
              eventName: [BidEvictedEvent]
          - detail-type: [Config Configuration Item Change]
            detail:
              configurationItem:
                resourceType: ["AWS::EC2::Instance"]
                configurationItemStatus: [ResourceDeleted, ResourceDeletedNotRecorded]
      Targets:
        - Id: queue
          Arn: !GetAtt Queue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeadLetters.Arn}

  # Through the queue, a sweep counts against the cap on concurrency like any other work.
  Sweep:
    Type: AWS::Events::Rule
    DependsOn: [QueueAccess, DeadLettersAccess]
    Properties:
      Name: !Sub ${AWS::StackName}-sweep
      Description: Finds what the events missed.
      ScheduleExpression: !Sub rate(${SweepMinutes} minutes)
      Targets:
        - Id: queue
          Arn: !GetAtt Queue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeadLetters.Arn}

  # On the default bus, forwarded events would also set off this account's other rules, and could be forwarded again.
  Inbox:
    Type: AWS::Events::EventBus
    Properties:
      Name: !Sub ${AWS::StackName}-inbox

  Forwarded:
    Type: AWS::Events::Rule
    DependsOn: [QueueAccess, DeadLettersAccess]
    Properties:
      Name: forwarded
      Description: What infra/forward-events.yaml sends from other accounts and regions.
      EventBusName: !Ref Inbox
      EventPattern:
        source: [aws.ec2, aws.autoscaling, aws.config, aws.elasticloadbalancing]
      Targets:
        - Id: queue
          Arn: !GetAtt Queue.Arn
          DeadLetterConfig: {Arn: !GetAtt DeadLetters.Arn}

  InboxForOrganization:
    Type: AWS::Events::EventBusPolicy
    Condition: HasOrganization
    Properties:
      EventBusName: !Ref Inbox
      StatementId: !Sub ${AWS::StackName}-org
      Statement:
        Effect: Allow
        Principal: "*"
        Action: events:PutEvents
        Resource: !GetAtt Inbox.Arn
        Condition:
          StringEquals: {"aws:PrincipalOrgID": !If [CoversOrganization, !Ref Organization, !Ref OrganizationId]}

  InboxForAccounts:
    Type: AWS::Events::EventBusPolicy
    Condition: HasForwarders
    Properties:
      EventBusName: !Ref Inbox
      StatementId: !Sub ${AWS::StackName}-list
      Statement:
        Effect: Allow
        Principal: {AWS: !Ref ForwardingAccounts}
        Action: events:PutEvents
        Resource: !GetAtt Inbox.Arn

  # Alarms cannot publish through alias/aws/sns, whose policy cannot be changed.
  TopicKey:
    Type: AWS::KMS::Key
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      Description: !Sub Encrypts the notifications of ${AWS::StackName}.
      EnableKeyRotation: true
      PendingWindowInDays: 7
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - Sid: LeaveItToIam
            Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}
            Action: kms:*
            Resource: "*"
          - Sid: Alarms
            Effect: Allow
            Principal: {Service: cloudwatch.amazonaws.com}
            Action: [kms:Decrypt, kms:GenerateDataKey*]
            Resource: "*"

  Topic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: Cloud janitor
      KmsMasterKeyId: !GetAtt TopicKey.Arn

  TopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref Topic]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Alarms
            Effect: Allow
            Principal: {Service: cloudwatch.amazonaws.com}
            Action: sns:Publish
            Resource: !Ref Topic
            Condition:
              StringEquals: {"aws:SourceAccount": !Ref "AWS::AccountId"}

  Subscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties:
      TopicArn: !Ref Topic
      Protocol: email
      Endpoint: !Ref Email

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A message failed five times or could not be delivered. Find the cause in the log, then redrive the dead letters.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  ErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The function failed or timed out. After a deployment, the usual cause is the Config parameter, and the log names the mistake.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref Function}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  UnfinishedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub Work has ended unknown or failed in two hours running. Run janitor doctor --stack ${AWS::StackName} --region ${AWS::Region}
      Namespace: CloudJanitor
      MetricName: Unfinished
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  BudgetAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub More is due for removal than the hourly limits allow. Review it with janitor scan --stack ${AWS::StackName} --region ${AWS::Region}
      Namespace: CloudJanitor
      MetricName: OverBudget
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  SweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub No sweep has finished in two hours, or none yet. Run janitor doctor --stack ${AWS::StackName} --region ${AWS::Region}
      Namespace: CloudJanitor
      MetricName: Sweeps
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      # A function that does not run emits nothing.
      TreatMissingData: breaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardBody: !Sub |
        {"start": "-P1D", "widgets": [
          {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
            "${DeadLettersAlarm.Arn}", "${ErrorsAlarm.Arn}", "${UnfinishedAlarm.Arn}", "${BudgetAlarm.Arn}", "${SweepAlarm.Arn}"]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Removals and finished sweeps", "region": "${AWS::Region}", "stat": "Sum", "period": 3600, "metrics": [
            ["CloudJanitor", "Removed", "Stack", "${AWS::StackName}"],
            ["CloudJanitor", "Sweeps", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Most findings in one run", "region": "${AWS::Region}", "stat": "Maximum", "period": 3600, "metrics": [
            ["CloudJanitor", "Left", "Stack", "${AWS::StackName}"],
            ["CloudJanitor", "Unfinished", "Stack", "${AWS::StackName}"],
            ["CloudJanitor", "OverBudget", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Queues", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Queue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetters.QueueName}"]]}},
          {"type": "log", "width": 24, "height": 8, "properties": {"title": "New findings", "region": "${AWS::Region}", "view": "table",
            "query": "SOURCE '${Log}' | filter msg = 'finding' and new = 1 | fields @timestamp, outcome, rule, item, reason, advice, id | sort @timestamp desc | limit 100"}},
          {"type": "log", "width": 24, "height": 6, "properties": {"title": "Errors", "region": "${AWS::Region}", "view": "table",
            "query": "SOURCE '${Log}' | filter level = 'ERROR' | fields @timestamp, msg, error | sort @timestamp desc | limit 50"}}
        ]}

Outputs:
  # janitor --stack reads State, RoleArn, Enforced, Included, OrganizationRole, FunctionName and QueueUrl.
  State:
    Description: The state, as --state takes it. The table outlives the stack.
    Value: !Sub dynamodb://${Table}
  RoleArn:
    Description: The function's role, for infra/member-role.yaml and for EKS access entries.
    Value: !GetAtt Role.Arn
  Enforced:
    Description: The rules that may write. Commas alone mean none.
    Value: !Join
      - ","
      -
        # generated from the catalogue: aws-enforced
        - !If [DeadTargets, dead-targets, ""]
        - !If [DuplicateInstances, duplicate-instances, ""]
        - !If [LeakedInterfaces, leaked-interfaces, ""]
        - !If [StaleRoutes, stale-routes, ""]
        - !If [StaleDnsRecords, stale-dns-records, ""]
        # end of the generated part
  Included:
    Description: The optional rules that run. Commas alone mean none.
    Value: !Join
      - ","
      -
        # generated from the catalogue: aws-included
        - !If [RunsStaleDnsRecords, stale-dns-records, ""]
        - !If [RunsOrphanDisks, orphan-disks, ""]
        - !If [RunsIdleAddresses, idle-addresses, ""]
        - !If [RunsDeletedClusters, deleted-clusters, ""]
        # end of the generated part
  OrganizationRole:
    Condition: CoversOrganization
    Description: The name of the janitor's role in the organization's other accounts.
    Value: !If [HasMembers, !Ref MemberRoleName, cloud-janitor]
  QueueUrl:
    Description: The queue that feeds the function.
    Value: !Ref Queue
  NextStep:
    Description: Checks the configuration, the state and the role's permissions.
    Value: !Sub janitor doctor --stack ${AWS::StackName} --region ${AWS::Region}
  FunctionName:
    Description: For aws lambda invoke.
    Value: !Ref Function
  LogGroup:
    Description: Holds one JSON line for each finding.
    Value: !Ref Log
  DashboardUrl:
    Description: Alarms, counts and new findings.
    Value: !Join
      - ""
      - - !If [InChina, "https://console.amazonaws.cn", !If [InGovCloud, "https://console.amazonaws-us-gov.com", "https://console.aws.amazon.com"]]
        - !Sub /cloudwatch/home?region=${AWS::Region}#dashboards/dashboard/${Dashboard}
  TopicArn:
    Description: Carries the findings and the alarms.
    Value: !Ref Topic
  InboxArn:
    Description: The bus to which infra/forward-events.yaml sends.
    Value: !GetAtt Inbox.Arn
  Redrive:
    Description: Moves the dead letters back to the queue.
    Value: !Sub aws sqs start-message-move-task --region ${AWS::Region} --source-arn ${DeadLetters.Arn} --destination-arn ${Queue.Arn}
  DeadLettersUrl:
    Description: For aws sqs receive-message and purge-queue.
    Value: !Ref DeadLetters
