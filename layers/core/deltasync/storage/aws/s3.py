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
from deltasync.errors import StoreDamaged
from deltasync.storage.aws.boto import code_of, faults, tries
from deltasync.storage.ports import ObjectInfo

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

MAX_DELETE_KEYS = 1000
_PASSING = {"InternalError", "ServiceUnavailable", "SlowDown", "OperationAborted"}


class S3Objects:
    def __init__(self, client: "S3Client", bucket: str, clock: Clock) -> None:
        self._client, self._bucket, self._clock = client, bucket, clock

    def put(self, key: str, data: bytes) -> None:
        action = f"write s3://{self._bucket}/{key}"
        with faults(action):
            for _ in tries(self._clock, action):
                try:
                    self._client.put_object(
                        Bucket=self._bucket, Key=key, Body=data, IfNoneMatch="*"
                    )
                except ClientError as error:
                    if (
                        code_of(error) == "ConditionalRequestConflict"
                    ):  # 409: the rival write may yet fail
                        continue
                    if (
                        code_of(error) != "PreconditionFailed"
                    ):  # 412: it is there, and its key says with what content
                        raise
                return

    def get(self, key: str) -> bytes | None:
        """Needs s3:ListBucket: without it, S3 answers 403 for a missing key."""
        action = f"read s3://{self._bucket}/{key}"
        with faults(action):
            for _ in tries(self._clock, action):
                try:
                    body = self._client.get_object(Bucket=self._bucket, Key=key)["Body"]
                except self._client.exceptions.NoSuchKey:
                    break
                try:
                    return body.read()
                except (IncompleteReadError, ReadTimeoutError, ResponseStreamingError, SSLError):
                    body.close()  # botocore's retries end with the headers
        return None

    def list(self, prefix: str) -> Iterator[ObjectInfo]:
        with faults(f"list s3://{self._bucket}/{prefix}"):
            for page in self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=prefix
            ):
                yield from (
                    ObjectInfo(entry["Key"], entry["Size"]) for entry in page.get("Contents", [])
                )

    def delete(self, keys: Sequence[str]) -> None:
        for start in range(0, len(keys), MAX_DELETE_KEYS):
            self._delete_batch(keys[start : start + MAX_DELETE_KEYS])

    def _delete_batch(self, keys: Sequence[str]) -> None:
        """S3 answers 200 even when some keys failed, and lists those."""
        action = f"delete from s3://{self._bucket}"
        for _ in tries(self._clock, action):
            with faults(action):
                reply = self._client.delete_objects(
                    Bucket=self._bucket,
                    Delete={"Objects": [{"Key": key} for key in keys], "Quiet": True},
                )
            errors = [error for error in reply.get("Errors", []) if error["Code"] != "NoSuchKey"]
            if lasting := next((error for error in errors if error["Code"] not in _PASSING), None):
                raise StoreDamaged(
                    f"cannot {action} ({lasting['Code']} for {lasting['Key']}): check the permissions"
                )
            if not (keys := [error["Key"] for error in errors]):
                return
