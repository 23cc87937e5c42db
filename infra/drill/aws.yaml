AWSTemplateFormatVersion: "2010-09-09"
Description: Two of the smallest instances and an IP-based target group, in a VPC with no way in or out. scripts/drill.sh makes and deletes it.

Parameters:
  Image:
    Type: AWS::EC2::Image::Id
    Description: An image for arm64.

Resources:
  Network:
    Type: AWS::EC2::VPC
    Properties:
      CidrBlock: 10.255.0.0/24

  Subnet:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Network
      CidrBlock: 10.255.0.0/24

  # Neither names its address: the janitor leaves the target of an address that someone has chosen.
  Doomed:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      InstanceType: t4g.nano
      SubnetId: !Ref Subnet
      Tags: [{Key: Name, Value: drill-doomed}]

  Live:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      InstanceType: t4g.nano
      SubnetId: !Ref Subnet
      Tags: [{Key: Name, Value: drill-live}]

  # A group needs no load balancer to hold targets, and costs nothing without one.
  Group:
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
    Properties:
      VpcId: !Ref Network
      TargetType: ip
      Protocol: TCP
      Port: 443

Outputs:
  Group:
    Value: !Ref Group
  Doomed:
    Value: !Ref Doomed
  DoomedAddress:
    Value: !GetAtt Doomed.PrivateIp
  LiveAddress:
    Value: !GetAtt Live.PrivateIp
