AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  The role by which a cloud janitor in another account works in this one.
  Roles are global, so deploy it to one region of each account, with CAPABILITY_NAMED_IAM.

Parameters:
  JanitorRoleArn:
    Type: String
    AllowedPattern: ^arn:[a-z-]+:iam::\d{12}:role/.+$
    Description: The RoleArn output of the janitor's stack.
  RoleName:
    Type: String
    Default: cloud-janitor
    AllowedPattern: ^[\w+=,.@-]{1,64}$
    Description: The same as MemberRoleName in the janitor's stack.
  OperatorArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:iam::\d{12}:(role|user)/.+)?$
    Description: Optional. A role or user that runs the command line. It may assume this role, which gains what undo and doctor need.
  Organization:
    Type: String
    Default: ""
    AllowedPattern: ^(o-[a-z0-9]{10,32})?$
    Description: Optional. The organization's ID. The role can then be assumed only while the caller's account belongs to it.
  PermissionsBoundary:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:iam::(\d{12}|aws):policy/)?[\w+=,.@/-]*$
    Description: Optional. The policy that bounds the role, by its ARN or by its name in this account.
  EksClusters:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:eks:.+)?$
    Description: Optional. The ARNs of the EKS clusters that the janitor's configuration names.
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
  HasOrganization: !Not [!Equals [!Ref Organization, ""]]
  HasEks: !Not [!Equals [!Join ["", !Ref EksClusters], ""]]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  BoundaryIsArn: !Equals [!Select [0, !Split [":", !Ref PermissionsBoundary]], arn]
  HasOperator: !Not [!Equals [!Ref OperatorArn, ""]]

Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Ref RoleName
      Description: Lets the cloud janitor read this account, and write for the rules that are turned on.
      PermissionsBoundary: !If
        - HasBoundary
        - !If [BoundaryIsArn, !Ref PermissionsBoundary, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}"]
        - !Ref AWS::NoValue
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              AWS:
                - !Ref JanitorRoleArn
                - !If [HasOperator, !Ref OperatorArn, !Ref "AWS::NoValue"]
            Action: sts:AssumeRole
            Condition: !If
              - HasOrganization
              - StringEquals: {"aws:PrincipalOrgID": !Ref Organization}
              - !Ref AWS::NoValue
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
                    # An operator's undo needs this very action, in every account.
                    - !If [HasOperator, !Ref "AWS::NoValue", route53:ChangeResourceRecordSets]
                  Resource: "*"
                  Condition:
                    StringNotEquals: {"aws:PrincipalAccount": !Ref EnforceIn}
                    ForAllValues:StringNotLike:
                      aws:PrincipalOrgPaths: !Split [",", !Join ["", ["*/", !Join ["/*,*/", !Ref EnforceIn], "/*"]]]
          - !Ref AWS::NoValue
        - !If
          - HasEks
          - PolicyName: clusters
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Sid: Eks
                  Effect: Allow
                  Action: eks:DescribeCluster
                  Resource: !Ref EksClusters
          - !Ref AWS::NoValue
        - !If
          - HasOperator
          - PolicyName: operator
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                # These do not follow the rules' parameters: a rule is often turned off before its work is undone.
                # generated from the catalogue: aws-undo
                - Sid: UndoDeadTargets
                  Effect: Allow
                  Action: elasticloadbalancing:RegisterTargets
                  Resource: !Sub arn:${AWS::Partition}:elasticloadbalancing:*:${AWS::AccountId}:targetgroup/*
                - Sid: UndoDuplicateInstances
                  Effect: Allow
                  Action: ec2:StartInstances
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
                # Without this, EC2 accepts the start of an instance whose volumes use a customer's key, and then stops it again.
                - Sid: UndoDuplicateInstancesWithEncryptedVolumes
                  Effect: Allow
                  Action: kms:CreateGrant
                  Resource: !Sub arn:${AWS::Partition}:kms:*:*:key/*
                  Condition:
                    Bool: {"kms:GrantIsForAWSResource": "true"}
                    StringLike: {"kms:ViaService": "ec2.*"}
                - Sid: UndoStaleRoutes
                  Effect: Allow
                  Action: ec2:CreateRoute
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:route-table/*
                - !If
                  - HasZones
                  - Sid: UndoStaleDnsRecords
                    Effect: Allow
                    Action: route53:ChangeResourceRecordSets
                    Resource: !Ref DnsZones
                    Condition:
                      ForAllValues:StringEquals:
                        route53:ChangeResourceRecordSetsRecordTypes: [A, AAAA]
                        route53:ChangeResourceRecordSetsActions: [CREATE, DELETE]
                  - !Ref AWS::NoValue
                # end of the generated part
                - Sid: Doctor
                  Effect: Allow
                  Action: iam:SimulatePrincipalPolicy
                  Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${RoleName}
          - !Ref AWS::NoValue

Outputs:
  RoleArn:
    Description: Add it to aws.roles in the janitor's configuration, unless the janitor covers the organization.
    Value: !GetAtt Role.Arn
