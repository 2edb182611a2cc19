AWSTemplateFormatVersion: "2010-09-09"
Description: What ecre's cluster.yaml needs in an account. It has not run on AWS.

Parameters:
  Bucket:
    Type: String
    Description: The name of a new bucket.
  OperatorAddress:
    Type: String
    Description: The one IPv4 address that may reach SSH.
    AllowedPattern: '(\d{1,3}\.){3}\d{1,3}'
  Email:
    Type: String
    Description: Who is told of a failed night.
  Image:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Default: /aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id

Resources:
  Store:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !Ref Bucket
      LifecycleConfiguration:
        Rules:
          - {Status: Enabled, AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}}

  Failures:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: ecre-failures
      Subscription: [{Protocol: email, Endpoint: !Ref Email}]

  Nodes:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: SSH from the operator, and anything between the nodes
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: !Sub "${OperatorAddress}/32"}

  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: !GetAtt Nodes.GroupId
      SourceSecurityGroupId: !GetAtt Nodes.GroupId
      IpProtocol: "-1"

  Template:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateName: ecre
      LaunchTemplateData:
        ImageId: !Ref Image
        SecurityGroupIds: [!GetAtt Nodes.GroupId]
        MetadataOptions: {HttpTokens: required}
        BlockDeviceMappings:
          - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}}

  Data:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read the bucket, and write only models and output
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:ListBucket, s3:GetObject]
            Resource: [!GetAtt Store.Arn, !Sub "${Store.Arn}/*"]
          - Effect: Allow
            Action: [s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: [!Sub "${Store.Arn}/models/*", !Sub "${Store.Arn}/output/*"]

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: ec2.amazonaws.com}}
      ManagedPolicyArns: [!Ref Data]

  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: ec2.amazonaws.com}}
      ManagedPolicyArns: [!Ref Data]
      Policies:
        - PolicyName: autoscaling
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [ec2:DescribeInstances, ec2:DescribeInstanceTypes, ec2:DescribeImages]
                Resource: "*"
              - Effect: Allow
                Action: ec2:RunInstances
                Resource: "*"
                Condition:
                  ArnEquals:
                    ec2:LaunchTemplate: !Sub "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:launch-template/${Template}"
              - Effect: Allow
                Action: ec2:CreateTags
                Resource: "*"
                Condition: {StringEquals: {ec2:CreateAction: RunInstances}}
              - Effect: Allow
                Action: [ec2:CreateTags, ec2:TerminateInstances]
                Resource: "*"
                Condition: {StringEquals: {aws:ResourceTag/ray-cluster-name: ecre}}
              - {Effect: Allow, Action: iam:PassRole, Resource: !GetAtt WorkerRole.Arn}
              - {Effect: Allow, Action: sns:Publish, Resource: !Ref Failures}

  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: ecre-head, Roles: [!Ref HeadRole]}

  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: ecre-worker, Roles: [!Ref WorkerRole]}

Outputs:
  Topic:
    Value: !Ref Failures
