"""The dead-letter queue on SQS."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from deltasync.clock import Clock
from deltasync.errors import StoreDamaged, TryAgain
from deltasync.storage.aws.boto import call_with_retry

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient

MAX_BATCH_MESSAGES = 10
MAX_BATCH_BYTES = 1 << 20

# SQS refuses these, and JSON may hold them as they are. Inside a JSON string, the escape means the same.
_REFUSED_CHARS = re.compile("[\ud800-\udfff\ufffe\uffff]")


class SqsQueue:
    def __init__(self, client: "SQSClient", url: str, clock: Clock) -> None:
        self._client, self._url, self._clock = client, url, clock

    def send(self, bodies: Sequence[str]) -> None:
        for batch in _batches([_escaped(body) for body in bodies]):
            self._send_batch(batch)

    def _send_batch(self, bodies: Sequence[str]) -> None:
        """Send up to ten messages. SQS answers 200 even when some failed, and lists those."""
        action = f"send to {self._url}"
        pending = {str(number): body for number, body in enumerate(bodies)}

        def try_once() -> None:
            nonlocal pending
            reply = self._client.send_message_batch(
                QueueUrl=self._url,
                Entries=[{"Id": name, "MessageBody": body} for name, body in pending.items()],
            )
            failed = reply.get("Failed", [])
            for entry in failed:
                if entry["SenderFault"]:
                    raise StoreDamaged(
                        f"cannot {action} ({entry['Code']}): check the queue's settings"
                    )
            pending = {entry["Id"]: pending[entry["Id"]] for entry in failed}
            if pending:
                raise TryAgain

        call_with_retry(try_once, action, self._clock)


def _escaped(body: str) -> str:
    return _REFUSED_CHARS.sub(lambda found: f"\\u{ord(found[0]):04x}", body)


def _batches(bodies: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    batch_bytes = 0
    for body in bodies:
        size_bytes = len(body.encode())
        is_full = len(batch) == MAX_BATCH_MESSAGES or batch_bytes + size_bytes > MAX_BATCH_BYTES
        if batch and is_full:
            yield batch
            batch = []
            batch_bytes = 0
        batch.append(body)
        batch_bytes += size_bytes
    if batch:
        yield batch
