"""The event sources that moto does not run: a queue that feeds a function, and metrics in a log."""

import json
from collections import Counter

from tests.support.aws import client


def message(body, receives=1, **attributes):
    return {
        "messageId": "message-1",
        "receiptHandle": "handle",
        "body": body if isinstance(body, str) else json.dumps(body),
        "attributes": {"ApproximateReceiveCount": str(receives)},
        "messageAttributes": {
            name: {"stringValue": text, "dataType": "String"} for name, text in attributes.items()
        },
    }


def pump(stack):
    """Give Replay what the queue holds, as Lambda would once every wait is over. Returns the number that stay."""
    sqs, queue = client("sqs"), {"QueueUrl": stack.outputs["QueueUrl"]}
    taken = sqs.receive_message(**queue, MaxNumberOfMessages=10).get("Messages", [])
    records = [
        message(m["Body"]) | {"messageId": m["MessageId"], "receiptHandle": m["ReceiptHandle"]}
        for m in taken
    ]
    kept = {
        failure["itemIdentifier"]
        for failure in stack.invoke("Replay", {"Records": records})["batchItemFailures"]
    }
    for record in records:
        if record["messageId"] in kept:
            sqs.change_message_visibility(
                **queue, ReceiptHandle=record["receiptHandle"], VisibilityTimeout=0
            )
        else:
            sqs.delete_message(**queue, ReceiptHandle=record["receiptHandle"])
    return len(kept)


def metrics(output):
    sums = Counter()
    for entry in (
        json.loads(line) for line in output.splitlines() if '"CloudWatchMetrics"' in line
    ):
        sums.update(
            {
                m["Name"]: sum(entry[m["Name"]])
                for m in entry["_aws"]["CloudWatchMetrics"][0]["Metrics"]
            }
        )
    return sums
