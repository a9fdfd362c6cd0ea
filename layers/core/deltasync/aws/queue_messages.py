"""What the functions that read a queue share."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from deltasync.aws.runtime import Runtime
from deltasync.errors import DeltaSyncError
from deltasync.storage.aws.boto import faults
from deltasync.storage.aws.sqs import MAX_BATCH_MESSAGES

Message = Mapping[str, Any]

MIN_WAIT_S, MAX_WAIT_S = 30, 4 * 3600  # SQS hides a message for less than 12 hours


def defer_messages(
    here: Runtime, queue_url: str, waits_s: Sequence[tuple[Message, float]]
) -> dict[str, Any]:
    """The partial batch response that keeps these messages, each hidden for its time. Lambda deletes the others."""
    entries = [
        {
            "Id": str(number),
            "ReceiptHandle": message["receiptHandle"],
            "VisibilityTimeout": int(min(max(wait_s, MIN_WAIT_S), MAX_WAIT_S)),
        }
        for number, (message, wait_s) in enumerate(waits_s)
    ]
    for start in range(0, len(entries), MAX_BATCH_MESSAGES):
        # A message for which this fails comes back after the queue's own timeout, which does no harm.
        with suppress(DeltaSyncError), faults("put off messages"):
            batch = entries[start : start + MAX_BATCH_MESSAGES]
            here.connect("sqs").change_message_visibility_batch(QueueUrl=queue_url, Entries=batch)
    return {
        "batchItemFailures": [{"itemIdentifier": message["messageId"]} for message, _ in waits_s]
    }


def backoff_s(message: Message) -> float:
    """Doubles with each delivery."""
    return float(
        MIN_WAIT_S
        << min(int(message.get("attributes", {}).get("ApproximateReceiveCount", 1)) - 1, 16)
    )
