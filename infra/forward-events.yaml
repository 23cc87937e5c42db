AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  Forwards this account and region's instance events to a cloud janitor.
  Deploy it to every account and region in scope, with CAPABILITY_IAM.

Parameters:
  InboxArn:
    Type: String
    AllowedPattern: ^arn:[a-z-]+:events:[a-z0-9-]+:\d{12}:event-bus/.+-inbox$
    Description: The InboxArn output of the janitor's stack.
  PermissionsBoundary:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:iam::(\d{12}|aws):policy/)?[\w+=,.@/-]*$
    Description: Optional. The policy that bounds the role, by its ARN or by its name in this account.

Conditions:
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  BoundaryIsArn: !Equals [!Select [0, !Split [":", !Ref PermissionsBoundary]], arn]
  # In its own account and region the janitor has these events already, so there the stack is empty.
  Away: !Not
    - !And
      - !Equals [!Select [3, !Split [":", !Ref InboxArn]], !Ref "AWS::Region"]
      - !Equals [!Select [4, !Split [":", !Ref InboxArn]], !Ref "AWS::AccountId"]

Resources:
  Signals:
    Type: AWS::Events::Rule
    Condition: Away
    Properties:
      Description: Instances that appear, are registered, leave or are gone, for the cloud janitor.
      # template.yaml has the same pattern, and a test holds both to the samples in events/.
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
        - Id: janitor
          Arn: !Ref InboxArn
          RoleArn: !GetAtt Role.Arn

  Role:
    Type: AWS::IAM::Role
    Condition: Away
    Properties:
      PermissionsBoundary: !If
        - HasBoundary
        - !If [BoundaryIsArn, !Ref PermissionsBoundary, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundary}"]
        - !Ref AWS::NoValue
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals: {"aws:SourceAccount": !Ref "AWS::AccountId"}
      Policies:
        - PolicyName: forward
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Ref InboxArn
