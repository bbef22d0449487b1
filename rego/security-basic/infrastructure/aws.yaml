AWSTemplateFormatVersion: "2010-09-09"
Description: Records the account's management events in every region, and keeps them for 400 days.

Resources:
  # The key and the bucket outlive the stack, so that removing the package erases no record.
  Key:
    Type: AWS::KMS::Key
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: Encrypts the audit trail
      EnableKeyRotation: true
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - Sid: LetTheAccountGrantAccess
            Effect: Allow
            Principal:
              AWS: {Fn::Sub: "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}
            Action: kms:*
            Resource: "*"
          - Sid: LetTheTrailEncrypt
            Effect: Allow
            Principal: {Service: cloudtrail.amazonaws.com}
            Action: [kms:GenerateDataKey*, kms:DescribeKey]
            Resource: "*"
            Condition:
              StringEquals:
                aws:SourceArn:
                  Fn::Sub: arn:${AWS::Partition}:cloudtrail:${AWS::Region}:${AWS::AccountId}:trail/${AWS::StackName}

  Logs:
    # checkov:skip=CKV_AWS_18: Access logs would need a second bucket, which would have none.
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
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
      VersioningConfiguration: {Status: Enabled}
      LifecycleConfiguration:
        Rules:
          - Status: Enabled
            ExpirationInDays: 400
            NoncurrentVersionExpiration: {NoncurrentDays: 30}

  LogsPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: {Ref: Logs}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: LetTheTrailWrite
            Effect: Allow
            Principal: {Service: cloudtrail.amazonaws.com}
            Action: [s3:GetBucketAcl, s3:PutObject]
            Resource:
              - Fn::Sub: arn:${AWS::Partition}:s3:::${Logs}
              - Fn::Sub: arn:${AWS::Partition}:s3:::${Logs}/AWSLogs/${AWS::AccountId}/*
            Condition:
              StringEquals:
                aws:SourceArn:
                  Fn::Sub: arn:${AWS::Partition}:cloudtrail:${AWS::Region}:${AWS::AccountId}:trail/${AWS::StackName}
          - Sid: RefusePlainHttp
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource:
              - Fn::Sub: arn:${AWS::Partition}:s3:::${Logs}
              - Fn::Sub: arn:${AWS::Partition}:s3:::${Logs}/*
            Condition:
              Bool: {aws:SecureTransport: "false"}

  Trail:
    Type: AWS::CloudTrail::Trail
    DependsOn: LogsPolicy
    Properties:
      TrailName: {Ref: AWS::StackName}
      S3BucketName: {Ref: Logs}
      KMSKeyId: {Ref: Key}
      IsLogging: true
      IsMultiRegionTrail: true
      IncludeGlobalServiceEvents: true
      EnableLogFileValidation: true
