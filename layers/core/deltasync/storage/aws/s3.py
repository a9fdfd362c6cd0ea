"""The object store on S3."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from botocore.exceptions import (
    ClientError,
    IncompleteReadError,
    ReadTimeoutError,
    ResponseStreamingError,
)
from urllib3.exceptions import SSLError

from deltasync.clock import Clock
from deltasync.errors import StoreDamaged, TryAgain
from deltasync.storage.aws.boto import call_with_retry, code_of, faults
from deltasync.storage.ports import ObjectInfo

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

MAX_DELETE_KEYS = 1000
_RETRYABLE = {"InternalError", "ServiceUnavailable", "SlowDown", "OperationAborted"}


class S3Objects:
    def __init__(self, client: "S3Client", bucket: str, clock: Clock) -> None:
        self._client, self._bucket, self._clock = client, bucket, clock

    def put(self, key: str, data: bytes) -> None:
        def try_once() -> None:
            try:
                self._client.put_object(Bucket=self._bucket, Key=key, Body=data, IfNoneMatch="*")
            except ClientError as error:
                if code_of(error) == "PreconditionFailed":
                    return  # 412: the object is there, and its key says with what content
                if code_of(error) == "ConditionalRequestConflict":
                    raise TryAgain from error  # 409: the other write may yet fail
                raise

        call_with_retry(try_once, f"write s3://{self._bucket}/{key}", self._clock)

    def get(self, key: str) -> bytes | None:
        """Read an object. This needs s3:ListBucket: without it, S3 answers 403 for a missing key."""

        def try_once() -> bytes | None:
            try:
                body = self._client.get_object(Bucket=self._bucket, Key=key)["Body"]
            except self._client.exceptions.NoSuchKey:
                return None
            try:
                return body.read()
            except (
                IncompleteReadError,
                ReadTimeoutError,
                ResponseStreamingError,
                SSLError,
            ) as error:
                body.close()
                raise TryAgain from error  # botocore's retries end with the headers

        return call_with_retry(try_once, f"read s3://{self._bucket}/{key}", self._clock)

    def list(self, prefix: str) -> Iterator[ObjectInfo]:
        with faults(f"list s3://{self._bucket}/{prefix}"):
            paginator = self._client.get_paginator("list_objects_v2")
            for page in paginator.paginate(Bucket=self._bucket, Prefix=prefix):
                for entry in page.get("Contents", []):
                    yield ObjectInfo(entry["Key"], entry["Size"])

    def delete(self, keys: Sequence[str]) -> None:
        for start in range(0, len(keys), MAX_DELETE_KEYS):
            self._delete_batch(keys[start : start + MAX_DELETE_KEYS])

    def _delete_batch(self, keys: Sequence[str]) -> None:
        """Delete up to 1,000 objects. S3 answers 200 even when some keys failed, and lists those."""
        action = f"delete from s3://{self._bucket}"
        pending = keys

        def try_once() -> None:
            nonlocal pending
            reply = self._client.delete_objects(
                Bucket=self._bucket,
                Delete={"Objects": [{"Key": key} for key in pending], "Quiet": True},
            )
            errors = [error for error in reply.get("Errors", []) if error["Code"] != "NoSuchKey"]
            for error in errors:
                if error["Code"] not in _RETRYABLE:
                    raise StoreDamaged(
                        f"cannot {action} ({error['Code']} for {error['Key']}): check the permissions"
                    )
            pending = [error["Key"] for error in errors]
            if pending:
                raise TryAgain

        call_with_retry(try_once, action, self._clock)
