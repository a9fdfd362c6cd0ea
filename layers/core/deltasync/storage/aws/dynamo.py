"""The commit log on DynamoDB."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from botocore.exceptions import ClientError

from deltasync.clock import Clock
from deltasync.errors import ConditionFailed, TryAgain
from deltasync.storage.aws.boto import call_with_retry, code_of, faults
from deltasync.storage.ports import Item, Write, check_transaction

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient

PARTITION = "_pk"
KEY = "_sk"

# botocore retries a throttled call, but neither a conflict nor a transaction that was cancelled for being throttled.
_RETRYABLE = {
    "TransactionConflictException",
    "TransactionConflict",
    "ProvisionedThroughputExceeded",
    "ThrottlingError",
}
_CONDITION_FAILED = {"ConditionalCheckFailedException", "ConditionalCheckFailed"}


class DynamoLog:
    def __init__(self, client: "DynamoDBClient", table: str, clock: Clock) -> None:
        self._client, self._table, self._clock = client, table, clock

    def get(self, partition: str, key: str) -> Item | None:
        with faults(f"read table {self._table}"):
            reply = self._client.get_item(
                TableName=self._table, Key=_address(partition, key), ConsistentRead=True
            )
        return decode(reply["Item"]) if "Item" in reply else None

    def query(
        self,
        partition: str,
        prefix: str,
        *,
        after: str | None = None,
        limit: int,
        reverse: bool = False,
    ) -> list[tuple[str, Item]]:
        call: dict[str, Any] = _range(partition, prefix) | {
            "ConsistentRead": True,
            "ScanIndexForward": not reverse,
        }
        # DynamoDB refuses a start key outside the range. Such a key is before all of the range, or past all of it.
        if after and after.startswith(prefix):
            call["ExclusiveStartKey"] = _address(partition, after)
        elif after is not None and (after > prefix) != reverse:
            return []
        found: list[tuple[str, Item]] = []
        while len(found) < limit:
            with faults(f"read table {self._table}"):
                page = self._client.query(TableName=self._table, Limit=limit - len(found), **call)
            found += [(item[KEY]["S"], decode(item)) for item in page["Items"]]
            # A short page proves nothing: pages also end at 1 MB.
            if not page.get("LastEvaluatedKey"):
                break
            call["ExclusiveStartKey"] = page["LastEvaluatedKey"]
        return found

    def transact(self, partition: str, writes: Sequence[Write]) -> None:
        check_transaction(writes)
        writes = [write for write in writes if write.update or write.delete or write.require]
        if not writes:
            return

        def try_once() -> None:
            try:
                self._apply(partition, writes)
            except ClientError as error:
                reasons = _reasons(error)
                if reasons & _CONDITION_FAILED:
                    raise ConditionFailed from None
                if reasons & _RETRYABLE:
                    raise TryAgain from error
                raise

        call_with_retry(try_once, f"write table {self._table}", self._clock)

    def _apply(self, partition: str, writes: Sequence[Write]) -> None:
        """Send the writes in one call.

        A single write goes without a transaction, which would cost twice as much and conflict more often.
        """
        actions = [_action(self._table, partition, write) for write in writes]
        kind, call = actions[0]
        if len(actions) > 1:
            items: list[Any] = [dict([action]) for action in actions]
            self._client.transact_write_items(TransactItems=items)
        elif kind == "Update":
            self._client.update_item(**call)
        elif kind == "Delete":
            self._client.delete_item(**call)
        elif not writes[0].allows(self.get(partition, writes[0].key)):
            raise ConditionFailed


def decode(stored: Mapping[str, Any]) -> Item:
    """Convert an item from DynamoDB or its stream to plain values, without the table's own keys."""
    return {
        name.removeprefix("_"): int(value["N"]) if "N" in value else value["S"]
        for name, value in stored.items()
        if name not in (PARTITION, KEY)
    }


def _stored_name(name: str) -> str:
    """Double a leading underscore, so that no attribute can take the name of a key."""
    return f"_{name}" if name.startswith("_") else name


def _address(partition: str, key: str) -> dict[str, Any]:
    return {PARTITION: {"S": partition}, KEY: {"S": key}}


def _reasons(error: ClientError) -> set[str]:
    return {
        code_of(error),
        *(reason.get("Code", "") for reason in error.response.get("CancellationReasons", [])),
    }


class _Placeholders:
    """Placeholders for every name and value, so that neither is ever read as part of an expression."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._values: dict[str, dict[str, str]] = {}

    def name(self, stored_name: str) -> str:
        placeholder = f"#n{len(self._names)}"
        self._names[placeholder] = stored_name
        return placeholder

    def value(self, value: str | int) -> str:
        placeholder = f":v{len(self._values)}"
        self._values[placeholder] = {"S": value} if isinstance(value, str) else {"N": f"{value:d}"}
        return placeholder

    def matches(self, name: str, value: str | int | None) -> str:
        """Return the condition that an attribute has a value or, for None, is absent."""
        if value is None:
            return f"attribute_not_exists({self.name(_stored_name(name))})"
        return self.equals(name, value)

    def equals(self, name: str, value: str | int) -> str:
        return f"{self.name(_stored_name(name))} = {self.value(value)}"

    def call(self, **expressions: str) -> dict[str, Any]:
        """Return a call's arguments, without the empty expressions and maps that DynamoDB refuses."""
        parts = expressions | {
            "ExpressionAttributeNames": self._names,
            "ExpressionAttributeValues": self._values,
        }
        return {name: part for name, part in parts.items() if part}


def _range(partition: str, prefix: str) -> dict[str, Any]:
    placeholders = _Placeholders()
    condition = f"{placeholders.name(PARTITION)} = {placeholders.value(partition)}"
    if prefix:
        condition += f" AND begins_with({placeholders.name(KEY)}, {placeholders.value(prefix)})"
    return placeholders.call(KeyConditionExpression=condition)


def _action(table: str, partition: str, write: Write) -> tuple[str, dict[str, Any]]:
    """Return the name of the DynamoDB action that does a write, and its arguments."""
    placeholders = _Placeholders()
    clauses = [placeholders.matches(name, value) for name, value in write.require.items()]
    update = ""
    if write.delete:
        kind = "Delete"
    elif write.update:
        kind = "Update"
        update = _update(placeholders, write.update)
    else:
        kind = "ConditionCheck"
    call = placeholders.call(ConditionExpression=" AND ".join(clauses), UpdateExpression=update)
    return kind, {"TableName": table, "Key": _address(partition, write.key), **call}


def _update(placeholders: _Placeholders, changes: Mapping[str, str | int | None]) -> str:
    clauses = {
        "SET": [
            placeholders.equals(name, value) for name, value in changes.items() if value is not None
        ],
        "REMOVE": [
            placeholders.name(_stored_name(name))
            for name, value in changes.items()
            if value is None
        ],
    }
    return " ".join(f"{verb} {', '.join(parts)}" for verb, parts in clauses.items() if parts)
