"""The ways in: the API, a schedule and `--stack`."""

import json

import pytest

from deltasync.client.stack import Stack
from deltasync.errors import InvalidRequest, KeyConflict, StoreUnavailable
from deltasync.log.head import read_head
from deltasync.log.read.reader import Reader
from deltasync.log.runs import recent_runs
from deltasync.model.request import Request
from tests.support.aws import client, queued
from tests.support.aws_stack import deployed
from tests.support.aws_wire import error, timeout


def request(urls, **fields):
    return {"sources": urls, "maxCostUsd": "1", "requestsPerSecond": 1000} | fields


def trigger(stack, time):
    text = stack.template.properties("Schedule")["Target"]["Input"]
    arn = "arn:aws:scheduler:us-east-1:123456789012:schedule/default/docs"
    return json.loads(
        text.replace("<aws.scheduler.schedule-arn>", arn).replace(
            "<aws.scheduler.scheduled-time>", time
        )
    )


def test_a_doubled_firing_is_one_run_and_the_next_firing_is_another(urls):
    with deployed({"ScheduleRequest": json.dumps(request(urls))}) as stack:
        first, double = (
            stack.invoke("Submit", trigger(stack, "2030-01-01T00:00:00Z"))["runId"]
            for _ in range(2)
        )
        assert (first, stack.wait(first)["outcome"]) == (double, "committed")
        later = stack.invoke("Submit", trigger(stack, "2030-01-01T01:00:00Z"))["runId"]
        assert stack.wait(later)["outcome"] == "unchanged"


def test_a_schedule_with_a_bad_request_fails_its_invocation():
    with (
        deployed({"ScheduleRequest": '{"sorces": []}'}) as stack,
        pytest.raises(InvalidRequest, match="'sources'"),
    ):
        stack.invoke("Submit", trigger(stack, "2030-01-01T00:00:00Z"))


def test_a_key_gives_its_result_again_and_refuses_another_body(stack, urls):
    body = request(urls, idempotencyKey="k")
    result = stack.wait(stack.http("POST", "/sync", body)[1]["runId"])
    assert stack.http("POST", "/sync", body) == (200, result)
    status, answer = stack.http("POST", "/sync", body | {"sources": urls[:1]})
    assert (status, answer["error"]) == (409, "key_conflict")


def test_a_start_that_fails_closes_its_run(stack, urls):
    stack.wire.before("StartExecution", error("ExecutionLimitExceeded"))
    status, answer = stack.http("POST", "/sync", request(urls, idempotencyKey="k"))
    assert (status, answer["error"]) == (503, "store_unavailable")
    assert [run.result.outcome for run in recent_runs(stack.store, "default")] == ["failed"]
    assert [json.loads(body)["crash"]["step"] for body in queued()] == ["start"]
    assert (
        stack.wait(stack.http("POST", "/sync", request(urls, idempotencyKey="k"))[1]["runId"])[
            "cursor"
        ]
        == 1
    )


@pytest.mark.parametrize("effect", [timeout, error("ExecutionAlreadyExists")])
def test_a_start_that_took_effect_is_a_success(stack, urls, effect):
    stack.wire.after("StartExecution", effect)
    assert stack.sync(urls)["outcome"] == "committed"


def test_a_failed_repeat_of_a_start_leaves_the_live_run_alone(stack, urls):
    def repeat(event, proceed):
        stack.wire.before("StartExecution", error("ExecutionLimitExceeded"))
        assert stack.start(urls, idempotencyKey="k") == event["runId"]
        return proceed()

    stack.around("Plan", repeat)
    assert (stack.sync(urls, idempotencyKey="k")["outcome"], stack.retry_waits_s) == (
        "committed",
        [],
    )


def test_the_default_stack_does_not_fetch_from_loopback(site, urls):
    with deployed({"AllowPrivate": ""}) as stack:
        assert {failure["reason"] for failure in stack.sync(urls)["failures"]} == {
            "address_refused"
        }
    assert site.hits == []


def test_a_secret_goes_to_its_host_and_nowhere_else(site):
    site.pages["/p"] = lambda got: (
        200,
        {"Content-Type": "text/plain"},
        b"%d" % (got.headers["X-Key"] == "s3cr3t"),
    )
    with deployed({"SecretHosts": "KEY=127.0.0.1"}) as stack:
        client("ssm").put_parameter(
            Name="/deltasync/sentinel/KEY", Value="s3cr3t", Type="SecureString"
        )
        run_id = stack.sync([{"url": site.url("/p"), "headers": {"X-Key": "${secret:KEY}"}}])[
            "runId"
        ]
        assert [row.text for row in Reader(stack.store, "default").snapshot()] == ["1"]
        assert "s3cr3t" not in str(stack.history(run_id))
        assert not any(b"s3cr3t" in call.body for call in stack.requests())


def test_a_client_starts_runs_through_the_stack_and_reads_its_store(stack, urls):
    remote = Stack(stack.name)
    started = remote.start(Request.parse(request(urls, idempotencyKey="k")))
    assert (started.outcome, stack.wait(started.run_id)["outcome"]) == ("running", "committed")
    assert read_head(remote.store, "default").cursor == 1
    with pytest.raises(KeyConflict):
        remote.start(Request.parse(request(urls[:1], idempotencyKey="k")))


def test_the_operators_cap_binds_a_client(urls):
    with deployed({"MaxRunCostUsd": "0.011"}) as stack:
        started = Stack(stack.name).start(
            Request.parse(request(urls, baseCostUsd="0", costPerChunkUsd="0"))
        )
        assert stack.wait(started.run_id)["outcome"] == "budget_exceeded"


def test_a_client_says_what_is_wrong(stack, urls, monkeypatch):
    with pytest.raises(InvalidRequest, match="no stack is named 'absent' in us-east-1"):
        Stack("absent").start(Request.parse(request(urls)))
    with monkeypatch.context() as patch, pytest.raises(InvalidRequest, match="no output TableName"):
        patch.setattr(stack, "outputs", {})
        Stack(stack.name).start(Request.parse(request(urls)))

    remote = Stack(stack.name)
    monkeypatch.setattr("deltasync.sync.steps.submit", lambda *_: 1 / 0)
    with pytest.raises(StoreUnavailable, match="division by zero"):
        remote.start(Request.parse(request(urls)))
    monkeypatch.setattr("deltasync.aws.submit_payload.MAX_PAYLOAD_BYTES", 10)
    with pytest.raises(InvalidRequest, match="split it"):
        remote.start(Request.parse(request(urls)))
