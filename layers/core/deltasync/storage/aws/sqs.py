"""The letter queue on SQS."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from deltasync.clock import Clock
from deltasync.errors import StoreDamaged
from deltasync.storage.aws.boto import faults, tries

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient

MAX_BATCH_MESSAGES = 10
MAX_BATCH_BYTES = 1 << 20

# SQS refuses these, and JSON may hold them as they are. Inside a JSON string, the escape means the same.
_REFUSED = re.compile("[\ud800-\udfff\ufffe\uffff]")


class SqsQueue:
    def __init__(self, client: "SQSClient", url: str, clock: Clock) -> None:
        self._client, self._url, self._clock = client, url, clock

    def send(self, bodies: Sequence[str]) -> None:
        for batch in _batches(
            [_REFUSED.sub(lambda found: f"\\u{ord(found[0]):04x}", body) for body in bodies]
        ):
            self._send_batch({str(number): body for number, body in enumerate(batch)})

    def _send_batch(self, pending: dict[str, str]) -> None:
        """SQS answers 200 even when some messages failed, and lists those."""
        action = f"send to {self._url}"
        for _ in tries(self._clock, action):
            with faults(action):
                failed = self._client.send_message_batch(
                    QueueUrl=self._url,
                    Entries=[{"Id": name, "MessageBody": body} for name, body in pending.items()],
                ).get("Failed", [])
            if lasting := next((entry for entry in failed if entry["SenderFault"]), None):
                raise StoreDamaged(
                    f"cannot {action} ({lasting['Code']}): check the queue's settings"
                )
            if not (pending := {entry["Id"]: pending[entry["Id"]] for entry in failed}):
                return


def _batches(bodies: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    batch_bytes = 0
    for body in bodies:
        size_bytes = len(body.encode())
        if batch and (
            len(batch) == MAX_BATCH_MESSAGES or batch_bytes + size_bytes > MAX_BATCH_BYTES
        ):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(body)
        batch_bytes += size_bytes
    if batch:
        yield batch
