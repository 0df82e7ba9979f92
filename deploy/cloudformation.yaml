AWSTemplateFormatVersion: "2010-09-09"
Description: crawlerproj workers and API servers in a group that sizes itself, and their bucket.

Metadata:
  # It warns that Vpc may be empty, which the rules below allow only where Vpc is not used.
  cfn-lint: {config: {ignore_checks: [W1030]}}

Parameters:
  Subnets:
    Type: List<AWS::EC2::Subnet::Id>
    Description: Subnets that reach the internet, by a NAT gateway or by assigning public addresses.
  SecurityGroups:
    Type: List<AWS::EC2::SecurityGroup::Id>
    Description: Groups that your Redis and MongoDB admit. Whoever they let in reaches the API on port 8000.
  ServersArn:
    Type: String
    Description: Full ARN of a Secrets Manager secret, a JSON object of settings.
    AllowedPattern: arn:[a-z-]+:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@-]+
  Source:
    Type: String
    Description: bucket/key of the source code in S3, a .tar.gz made by git archive.
    AllowedPattern: '[a-z0-9.-]+/[\w./-]+'
  ContactUrl:
    Type: String
    Description: Your page for webmasters, sent in the User-Agent.
    AllowedPattern: https?://[\w.~:/?#@&+,;=%-]+
  InstanceType:
    Type: String
    Default: c7i.large
    Description: An x86-64 type. It runs one worker process for each vCPU.
  Image:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    # Not Amazon Linux, which has no Chromium.
    Default: /aws/service/debian/release/12/latest/amd64
    Description: The SSM parameter that names a Debian image, with the AWS CLI and cloud-init.
  MinSize:
    Type: Number
    Default: 1
    MinValue: 1
    Description: At least 1, because the coordinator that grows the group runs in a worker.
  MaxSize:
    Type: Number
    Default: 10
    MinValue: 1
    Description: The most instances that you will pay for.
  Certificate:
    Type: String
    Default: ""
    Description: ARN of an ACM certificate. With it, a load balancer serves the API over HTTPS.
    AllowedPattern: (arn:[a-z-]+:acm:[a-z0-9-]+:\d{12}:certificate/[\w-]+)?
  Vpc:
    Type: String
    Default: ""
    Description: With Certificate, the id of the subnets' VPC.
    AllowedPattern: (vpc-[0-9a-f]+)?
  PublicSubnets:
    Type: CommaDelimitedList
    Default: ""
    Description: With Certificate, two or more that open the API to the internet. Without, it is internal.

Rules:
  BalancerNeedsVpc:
    RuleCondition: !Not [!Equals [!Ref Certificate, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref Vpc, ""]]
        AssertDescription: Certificate needs Vpc.
  VpcNeedsCertificate:
    RuleCondition: !Equals [!Ref Certificate, ""]
    Assertions:
      - Assert: !Equals [!Ref Vpc, ""]
        AssertDescription: Vpc is for the load balancer, which needs Certificate.
      - Assert: {"Fn::EachMemberEquals": [!Ref PublicSubnets, ""]}
        AssertDescription: PublicSubnets is for the load balancer, which needs Certificate.

Conditions:
  HasBalancer: !Not [!Equals [!Ref Certificate, ""]]
  IsPublic: !Not [!Equals [!Join ["", !Ref PublicSubnets], ""]]

Resources:
  Content:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ec2.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: worker
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: ReadSource
                Effect: Allow
                Action: s3:GetObject
                Resource: !Sub arn:${AWS::Partition}:s3:::${Source}
              - Sid: ReadServers
                Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref ServersArn
              - Sid: ListPacks
                Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Content.Arn
              - Sid: KeepPacks
                Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
                Resource: !Sub ${Content.Arn}/*
              - Sid: ReadGroup
                Effect: Allow
                Action:
                  - autoscaling:DescribeAutoScalingGroups
                  - autoscaling:DescribeAutoScalingInstances
                Resource: "*"  # These two cannot be limited to a group.
              - Sid: ResizeGroup
                Effect: Allow
                Action: [autoscaling:SetDesiredCapacity, autoscaling:CompleteLifecycleAction]
                Resource: !Sub arn:${AWS::Partition}:autoscaling:${AWS::Region}:${AWS::AccountId}:autoScalingGroup:*:autoScalingGroupName/${AWS::StackName}
              - Sid: PublishLoad
                Effect: Allow
                Action: cloudwatch:PutMetricData
                Resource: "*"
                Condition:
                  StringEquals: {"cloudwatch:namespace": crawlerproj}

  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  LaunchTemplate:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        ImageId: !Ref Image
        InstanceType: !Ref InstanceType
        IamInstanceProfile: {Arn: !GetAtt Profile.Arn}
        SecurityGroupIds: !If
          - HasBalancer
          - !Split [",", !Join [",", [!Ref BehindBalancer, !Join [",", !Ref SecurityGroups]]]]
          - !Ref SecurityGroups
        MetadataOptions: {HttpEndpoint: enabled, HttpTokens: required, HttpPutResponseHopLimit: 1}
        BlockDeviceMappings:
          - DeviceName: /dev/xvda
            Ebs: {VolumeType: gp3, VolumeSize: 16, Encrypted: true}
        UserData:
          Fn::Base64: !Sub |
            #!/bin/bash
            set -euo pipefail
            # The group replaces a stopped instance. The delay leaves time to read its console.
            trap 'shutdown -h +10' ERR
            export AWS_DEFAULT_REGION='${AWS::Region}' DEBIAN_FRONTEND=noninteractive
            instance=$(cloud-init query instance_id)

            # A new instance's own updates may hold apt's locks.
            for _ in {1..30}; do apt-get update --error-on=any && break; sleep 5; done
            apt-get install --yes --quiet --no-install-recommends -o DPkg::Lock::Timeout=300 \
              curl python3-venv tesseract-ocr chromium libatomic1  # The last is for Playwright.
            mkdir -p /opt/crawlerproj /etc/crawlerproj
            cd /opt/crawlerproj
            aws s3 cp 's3://${Source}' - | tar -xz --no-same-owner --no-same-permissions
            python3 -m venv .venv
            .venv/bin/pip install --quiet -r requirements.txt -r requirements-render.txt .

            install -m 600 /dev/null /etc/crawlerproj/environment
            {
              echo "AWS_DEFAULT_REGION=$AWS_DEFAULT_REGION"
              echo 'AUTOSCALING_GROUP=${AWS::StackName}'
              echo "EC2_INSTANCE_ID=$instance"
              echo 'CONTENT_STORE=s3://${Content}'
              echo 'CONTACT_URL=${ContactUrl}'
              echo "PROCESSES=$(nproc)"
              echo SERVE_HOST=0.0.0.0
              # Searches are limited by the visitor's address, which a load balancer passes on.
              echo FORWARDED_ALLOW_IPS=10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
              .venv/bin/python deploy/secret_to_environment.py '${ServersArn}'
            } >> /etc/crawlerproj/environment

            install -m 644 deploy/crawlerproj-serve.service deploy/crawlerproj-worker.service \
              /etc/systemd/system/
            systemctl daemon-reload
            systemctl enable --now --no-block crawlerproj-serve
            # The workers declare the instance ready, so they start only once the API answers.
            curl --fail --silent --show-error --noproxy '*' --max-time 10 \
              --retry 60 --retry-delay 3 --retry-all-errors http://127.0.0.1:8000/healthz
            systemctl enable --now --no-block crawlerproj-worker

  # No DesiredCapacity and no scaling policy: the size is the coordinator's to set.
  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      # A name known in advance, because the role and the user data come before the group.
      AutoScalingGroupName: !Ref AWS::StackName
      MinSize: !Ref MinSize
      MaxSize: !Ref MaxSize
      VPCZoneIdentifier: !Ref Subnets
      LaunchTemplate:
        LaunchTemplateId: !Ref LaunchTemplate
        Version: !GetAtt LaunchTemplate.LatestVersionNumber
      # Not ELB: /healthz fails while MongoDB does, and new instances would not mend that.
      HealthCheckType: EC2
      TargetGroupARNs: !If [HasBalancer, [!Ref Targets], !Ref AWS::NoValue]
      # An instance refresh removes an instance only after its replacement has been in service.
      InstanceMaintenancePolicy: {MinHealthyPercentage: 100, MaxHealthyPercentage: 150}
      DefaultInstanceWarmup: 60
      LifecycleHookSpecificationList:
        - LifecycleHookName: crawlerproj-ready
          LifecycleTransition: autoscaling:EC2_INSTANCE_LAUNCHING
          HeartbeatTimeout: 1200
          DefaultResult: ABANDON
        - LifecycleHookName: crawlerproj-drain
          LifecycleTransition: autoscaling:EC2_INSTANCE_TERMINATING
          HeartbeatTimeout: 300
          DefaultResult: CONTINUE
      Tags:
        - {Key: Name, Value: !Ref AWS::StackName, PropagateAtLaunch: true}

  BalancerAccess:
    Type: AWS::EC2::SecurityGroup
    Condition: HasBalancer
    Properties:
      GroupDescription: HTTPS to the crawlerproj API
      VpcId: !Ref Vpc
      SecurityGroupIngress: [{IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 0.0.0.0/0}]

  BehindBalancer:
    Type: AWS::EC2::SecurityGroup
    Condition: HasBalancer
    Properties:
      GroupDescription: The load balancer to crawlerproj serve
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 8000, ToPort: 8000, SourceSecurityGroupId: !Ref BalancerAccess}
      # A new group would allow all, and so widen what SecurityGroups let out.
      SecurityGroupEgress: [{IpProtocol: "-1", CidrIp: 127.0.0.1/32}]

  Balancer:
    Type: AWS::ElasticLoadBalancingV2::LoadBalancer
    Condition: HasBalancer
    Properties:
      Scheme: !If [IsPublic, internet-facing, internal]
      Subnets: !If [IsPublic, !Ref PublicSubnets, !Ref Subnets]
      SecurityGroups: [!Ref BalancerAccess]

  Targets:
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
    Condition: HasBalancer
    Properties:
      VpcId: !Ref Vpc
      Protocol: HTTP
      Port: 8000
      HealthCheckPath: /healthz
      HealthCheckIntervalSeconds: 10
      HealthyThresholdCount: 2
      TargetGroupAttributes: [{Key: deregistration_delay.timeout_seconds, Value: "30"}]

  Listener:
    Type: AWS::ElasticLoadBalancingV2::Listener
    Condition: HasBalancer
    Properties:
      LoadBalancerArn: !Ref Balancer
      Protocol: HTTPS
      Port: 443
      SslPolicy: ELBSecurityPolicy-TLS13-1-2-2021-06
      Certificates: [{CertificateArn: !Ref Certificate}]
      DefaultActions: [{Type: forward, TargetGroupArn: !Ref Targets}]

Outputs:
  ApiHost:
    Condition: HasBalancer
    Description: Point the certificate's host name at this one.
    Value: !GetAtt Balancer.DNSName
  ContentStore:
    Description: CONTENT_STORE, for commands that you run elsewhere.
    Value: !Sub s3://${Content}
  Group:
    Description: The Auto Scaling group.
    Value: !Ref Group
