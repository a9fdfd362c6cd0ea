"""Announces commits from the table's stream, which holds each one even if its run died just after."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from deltasync.aws import outbox, runtime, telemetry
from deltasync.aws.telemetry import logger
from deltasync.errors import DeltaSyncError
from deltasync.log.commit import COMMIT
from deltasync.storage.aws.dynamo import KEY, PARTITION, decode


@logger.inject_lambda_context(clear_state=True, log_event=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    here = runtime.current()
    inserted = (
        record["dynamodb"] for record in event["Records"] if record["eventName"] == "INSERT"
    )
    changes = [change for change in inserted if change["Keys"][KEY]["S"].startswith(COMMIT)]
    for start in range(0, len(changes), outbox.ENTRIES_PER_CALL):
        part = changes[start : start + outbox.ENTRIES_PER_CALL]
        try:
            outbox.announce(
                here,
                [(change["Keys"][PARTITION]["S"], decode(change["NewImage"])) for change in part],
            )
        except DeltaSyncError:
            logger.exception("commits were not announced")
            telemetry.count(here.stack, {"BackgroundErrors": 1})
            # Lambda goes on from this record, so nothing after it need be sent now.
            return {"batchItemFailures": [{"itemIdentifier": part[0]["SequenceNumber"]}]}
    return {"batchItemFailures": []}
