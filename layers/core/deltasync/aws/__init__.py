"""The code that runs inside the Lambda functions."""
