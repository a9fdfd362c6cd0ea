"""A Store over a stack's table, bucket and queue."""

from deltasync.clock import Clock
from deltasync.storage.aws.boto import Connect
from deltasync.storage.aws.dynamo import DynamoLog
from deltasync.storage.aws.s3 import S3Objects
from deltasync.storage.aws.sqs import SqsQueue
from deltasync.storage.ports import Store


def open_store(
    connect: Connect, table: str, bucket: str, queue_url: str | None, clock: Clock
) -> Store:
    return Store(
        log=DynamoLog(connect("dynamodb"), table, clock),
        objects=S3Objects(connect("s3"), bucket, clock),
        queue=SqsQueue(connect("sqs"), queue_url, clock) if queue_url else None,
        clock=clock,
    )
