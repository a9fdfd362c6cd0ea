"""The managed policies allow what the commands do, and a writer cannot write."""

import pytest

from deltasync.cli.main import main
from tests.support.aws import client

READER, WRITER, OPERATOR = (
    ["ReaderPolicy", "WriterPolicy", "OperatorPolicy"][:count] for count in (1, 2, 3)
)


@pytest.fixture
def refused(stack):
    """Runs a command, and gives the actions in it that these policies do not allow."""

    def call(policies, *words):
        stack.wire.calls.clear()
        assert main([*words, "--stack", stack.name]) in (0, 3)
        return stack.refused_to(policies)

    return call


def test_each_command_needs_no_more_than_its_policy(
    stack, site, urls, tmp_path, refused, monkeypatch
):
    monkeypatch.setattr("deltasync.clock.Clock.backoff_s", lambda *_, **__: 0)
    client("scheduler").create_schedule_group(Name=stack.outputs["ScheduleGroupName"])
    (file := tmp_path / "sources.txt").write_text("\n".join([*urls, site.put("/down", status=503)]))
    given = ("-f", str(file), "--max-cost-usd", "1")
    assert refused(WRITER, "sync", *given) == set()
    for _ in range(2):
        assert refused(OPERATOR, "schedule", "add", "docs", "--every", "1h", *given) == set()
    for words in ("changes", "snapshot", "health", "status", "runs", "dlq list", "schedule list"):
        assert refused(READER, *words.split()) == set()
    for words in ("dlq replay --max-cost-usd 1", "dlq drop --all", "schedule remove docs", "gc"):
        assert refused(OPERATOR, *words.split()) == set()
    assert refused(READER, "forget", urls[0]) == {"lambda:InvokeFunction"}
    assert refused(WRITER, "gc") == {"s3:DeleteObject"}


def test_an_operator_can_repair_and_drop_runs(stack, urls, refused):
    sync = ("sync", *urls, "--max-cost-usd", "1")
    refused(WRITER, *sync)
    s3 = client("s3")
    bucket = stack.outputs["BucketName"]
    for found in s3.list_objects_v2(Bucket=bucket, Prefix="streams/default/state/")["Contents"]:
        s3.delete_object(Bucket=bucket, Key=found["Key"])
    assert refused(OPERATOR, "repair") == set()
    assert refused(READER, "verify") == set()
    for _ in range(3):
        refused(WRITER, *sync)
    assert refused(OPERATOR, "gc", "--drop-runs-days", "0") == set()


def test_one_route_answers_every_op_and_its_queries_only_read(stack, urls):
    result = stack.sync(urls)
    same_as = [
        ({"op": "status", "runId": result["runId"]}, result),
        (
            {"op": "reconcile", "fromCursor": 1},
            stack.http("POST", "/reconcile", {"fromCursor": 1})[1],
        ),
        ({"op": "health", "stream": "other"}, stack.http("GET", "/health?stream=other")[1]),
    ]
    stack.wire.calls.clear()
    for request, expected in same_as:
        # The fields of a sync do not make a query start one.
        body = request | {"sources": urls, "maxCostUsd": "1"}
        assert stack.http("POST", "/sync", body) == (200, expected)
    assert {call.operation for call in stack.wire.calls} <= {"GetItem", "Query", "GetObject"}
