"""What only AWS does. tests/storage/test_contract.py has what every back end must do."""

import json
import math
from unittest.mock import Mock

import pytest
from urllib3.exceptions import SSLError

from deltasync.errors import ConditionFailed, StoreDamaged, StoreUnavailable
from deltasync.storage.aws.boto import MAX_TRIES
from deltasync.storage.ports import Write
from tests.support.aws import queued
from tests.support.aws_wire import cancelled, error, reply, timeout

PAIR = [Write("a", {"n": 1}), Write("b", {"n": 2})]


def test_a_lone_write_needs_no_transaction(aws, wire):
    for write in (Write("a", {"n": 1}), Write("a", require={"n": 1}), Write("a", delete=True)):
        aws.log.transact("p", [write])
    assert [call.operation for call in wire.calls] == ["UpdateItem", "GetItem", "DeleteItem"]
    assert wire.calls[1].json["ConsistentRead"] is True


def test_attributes_cannot_take_the_name_of_a_key(aws):
    item = {"_pk": "x", "_sk": 1, "__sk": 2, "_": 3, "a.b": "", "size": 4}
    aws.log.transact("p", [Write("k", item, {"_pk": None})])
    assert aws.log.query("p", "", limit=5) == [("k", item)]


@pytest.mark.parametrize(
    ("operation", "effect"),
    [
        ("UpdateItem", error("TransactionConflictException")),
        ("UpdateItem", error("ProvisionedThroughputExceededException")),
        ("TransactWriteItems", cancelled("None", "TransactionConflict")),
        ("TransactWriteItems", cancelled("ThrottlingError", "None")),
        ("TransactWriteItems", error("TransactionInProgressException")),
    ],
)
def test_conflicts_and_throttling_are_retried_and_are_never_a_failed_condition(
    aws, wire, operation, effect
):
    writes = PAIR[: 1 if operation == "UpdateItem" else 2]
    fault = wire.before(operation, effect, times=3)
    aws.log.transact("p", writes)
    assert (fault.fired, aws.log.get("p", "a")) == (3, {"n": 1})

    fault.times = math.inf
    with pytest.raises(StoreUnavailable):
        aws.log.transact("p", writes)
    assert fault.fired <= 3 + MAX_TRIES


def test_a_failed_condition_beside_a_conflict_is_final(aws, wire):
    wire.before("TransactWriteItems", cancelled("TransactionConflict", "ConditionalCheckFailed"))
    with pytest.raises(ConditionFailed):
        aws.log.transact("p", PAIR)


def test_a_query_goes_on_past_a_page_that_size_cut_short(aws, wire):
    for number in range(5):
        aws.log.transact("p", [Write(f"k{number}", {"text": "x" * 300_000})])
    assert [key for key, _ in aws.log.query("p", "k", limit=5)] == ["k0", "k1", "k2", "k3", "k4"]
    assert wire.counts()["dynamodb.Query"] > 1


@pytest.mark.parametrize(
    ("after", "reverse", "keys"),
    [
        ("a", False, ["k1", "k3"]),
        ("z", False, []),
        ("a", True, []),
        ("z", True, ["k3", "k1"]),
        ("k2", True, ["k1"]),
    ],
)
def test_a_query_never_sends_a_start_key_outside_its_range(aws, wire, after, reverse, keys):
    aws.log.transact("p", [Write(key, {"n": 1}) for key in ("b", "k1", "k3", "y")])
    assert [
        key for key, _ in aws.log.query("p", "k", after=after, limit=9, reverse=reverse)
    ] == keys
    assert ("ExclusiveStartKey" in wire.calls[-1].json) == (after == "k2")


@pytest.mark.parametrize("code", ["AccessDeniedException", "ResourceNotFoundException"])
def test_a_lasting_fault_is_for_an_operator(aws, wire, code):
    wire.before("GetItem", error(code))
    with pytest.raises(StoreDamaged, match=code):
        aws.log.get("p", "k")


def test_a_put_outlasts_a_409_and_a_lost_reply(aws, wire):
    wire.before("PutObject", error("ConditionalRequestConflict", 409))
    wire.after("PutObject", timeout)
    aws.objects.put("k", b"data")
    assert (aws.objects.get("k"), wire.counts()["s3.PutObject"]) == (b"data", 3)


def test_a_body_that_breaks_off_is_read_again(aws, wire):
    aws.objects.put("k", b"data")
    wire.before("GetObject", reply(200, "da", {"Content-Length": "4"}))
    assert aws.objects.get("k") == b"data"


def test_a_body_whose_tls_record_is_damaged_is_read_again(aws, monkeypatch):
    aws.objects.put("k", b"data")
    monkeypatch.setattr(
        "botocore.httpchecksum.StreamingChecksumBody.read", Mock(side_effect=[SSLError(), b"data"])
    )
    assert aws.objects.get("k") == b"data"


def test_expired_credentials_are_named_as_the_cause(aws, wire):
    wire.before("GetItem", error("ExpiredTokenException"), times=math.inf)
    with pytest.raises(StoreUnavailable, match="renew the AWS credentials"):
        aws.log.get("p", "k")


def test_a_refusal_is_not_a_missing_object(aws, wire):
    wire.before("GetObject", error("AccessDenied", 403))
    with pytest.raises(StoreDamaged):
        aws.objects.get("k")


def undeleted(key, code):
    return reply(
        200, f"<DeleteResult><Error><Key>{key}</Key><Code>{code}</Code></Error></DeleteResult>"
    )


def test_a_delete_repeats_only_the_keys_that_failed(aws, wire):
    wire.after("DeleteObjects", undeleted("k7", "InternalError"))
    aws.objects.delete([f"k{number}" for number in range(1001)])
    assert [call.body.count(b"<Key>") for call in wire.calls] == [1000, 1, 1]
    assert b"<Key>k7</Key>" in wire.calls[1].body

    wire.before("DeleteObjects", undeleted("k", "AccessDenied"))
    with pytest.raises(StoreDamaged, match="AccessDenied for k"):
        aws.objects.delete(["k"])


@pytest.mark.parametrize(
    ("bodies", "sizes"), [(["x"] * 21, [10, 10, 1]), (["é" * 200_000] * 3, [2, 1])]
)
def test_letters_go_in_batches_that_sqs_takes(aws, wire, bodies, sizes):
    aws.queue.send(bodies)
    assert [len(call.json["Entries"]) for call in wire.calls] == sizes
    assert queued() == bodies


def test_only_the_letters_that_failed_are_sent_again(aws, wire):
    wire.before(
        "SendMessageBatch",
        reply(200, {"Failed": [{"Id": "1", "SenderFault": False, "Code": "Internal"}]}),
    )
    aws.queue.send(["a", "b", "c"])
    assert queued() == ["b"]

    wire.before(
        "SendMessageBatch",
        reply(200, {"Failed": [{"Id": "0", "SenderFault": True, "Code": "TooLong"}]}),
    )
    with pytest.raises(StoreDamaged, match="TooLong"):
        aws.queue.send(["a"])


def test_characters_that_sqs_refuses_are_escaped(aws):
    aws.queue.send(['"a\uffff"'])
    (body,) = queued()
    assert (body.isascii(), json.loads(body)) == (True, "a\uffff")
