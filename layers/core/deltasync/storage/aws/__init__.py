"""The storage ports on DynamoDB, S3 and SQS."""
