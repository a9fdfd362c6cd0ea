"""The engine on one machine: a runner in place of Step Functions, and a folder in place of S3 and DynamoDB."""
