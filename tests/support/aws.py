"""The stack's table, bucket and queue on moto, made from template.yaml."""

import functools
import time
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import boto3
from moto import mock_aws
from moto.core.botocore_stubber import BotocoreStubber
from moto.core.models import botocore_stubber

from deltasync.clock import Clock
from deltasync.storage.aws.boto import client_config
from deltasync.storage.aws.store import open_store
from tests.support.aws_template import REGION, Template
from tests.support.aws_wire import Wire

_CONFIG = {"core": {"reset_boto3_session": False}, "stepfunctions": {"execute_state_machine": True}}


@functools.cache
def _session():
    return boto3.Session(region_name=REGION)


@functools.cache
def client(service, caller="testing"):
    """Clients are slow to make and hold no state, so tests share them."""
    return _session().client(
        service,
        aws_access_key_id=caller,
        aws_secret_access_key="testing",
        config=client_config(service),
    )


@contextmanager
def mocked_aws(template=None):
    """Yields the Wire. botocore's retries run, without their waits."""
    wire = Wire(functools.partial(BotocoreStubber.__call__, botocore_stubber))
    with (
        mock_aws(config=_CONFIG),
        patch.object(boto3, "DEFAULT_SESSION", _session()),
        patch.object(BotocoreStubber, "__call__", lambda _, **kwargs: wire(**kwargs)),
        patch("botocore.endpoint.time", SimpleNamespace(sleep=lambda _: None, time=time.time)),
    ):
        _create_data(template or Template())
        wire.calls.clear()
        yield wire


def template_store(clock=None):
    """A Store over what `mocked_aws` made."""
    outputs = Template().outputs()
    return open_store(
        client, outputs["TableName"], outputs["BucketName"], outputs["QueueUrl"], clock or Clock()
    )


@contextmanager
def aws_store(clock=None):
    with mocked_aws():
        yield template_store(clock)


def queued():
    """Take every message off the dead-letter queue, and return the bodies."""
    url, bodies = Template().outputs()["QueueUrl"], []
    while (
        messages := client("sqs")
        .receive_message(QueueUrl=url, MaxNumberOfMessages=10)
        .get("Messages")
    ):
        for message in messages:
            bodies.append(message["Body"])
            client("sqs").delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
    return bodies


def _create_data(template):
    table = template.properties("Table")
    shape = {name: table[name] for name in ("AttributeDefinitions", "KeySchema", "BillingMode")}
    client("dynamodb").create_table(TableName=template.name("Table"), **shape)
    bucket = template.name("Bucket")
    client("s3").create_bucket(Bucket=bucket)
    versioning = template.properties("Bucket")["VersioningConfiguration"]
    client("s3").put_bucket_versioning(Bucket=bucket, VersioningConfiguration=versioning)
    attributes = {
        name: str(value).lower() for name, value in template.properties("DeadLetters").items()
    }
    client("sqs").create_queue(QueueName=template.name("DeadLetters"), Attributes=attributes)
