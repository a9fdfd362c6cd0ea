"""Each AWS call of a sync through the shipped state machine fails in turn, before and after it takes effect."""

import itertools
import os
import random
import threading

import pytest

from deltasync.log.head import read_head
from deltasync.log.runs import recent_runs
from deltasync.ops.verify import verify
from tests.support.aws import queued
from tests.support.aws_stack import deployed
from tests.support.aws_wire import error, timeout
from tests.support.engine import Engine
from tests.support.site import Site, page

MOST_CALLS = 62
BOTOCORE_TRIES = 4
SAMPLE = 12
FAULTS = {"silence": (timeout, BOTOCORE_TRIES), "refusal": (error("AccessDenied", 403), 1)}
CASES = list(itertools.product(range(MOST_CALLS), ("before", "after"), FAULTS))
if os.environ.get("DELTASYNC_TESTS_NEED_ALL") != "1":
    CASES = sorted(random.Random(1).sample(CASES, SAMPLE))


class Nth:
    """Picks one of the calls that functions make, and then botocore's repeats of it."""

    def __init__(self, stack, number):
        self._stack, self._number, self.struck = stack, number, None

    def __call__(self, call):
        if not self.struck and any(
            call is nth for nth in self._stack.requests()[self._number :][:1]
        ):
            self.struck = threading.get_ident(), call
        return self.struck == (threading.get_ident(), call)


def prepared(stack, site):
    """A stream with one commit, and the sources of a second."""
    engine = Engine(stack.store)
    urls = [site.put("/a", page(Install="Run make.", Use="Call it."))]
    engine.sync(*urls)
    site.put("/a", page(Install="Run make twice.", About="A sentinel."))
    return engine, urls


def submit_and_wait(stack, urls):
    """As a caller should: after an error, it asks again under the same key."""
    request = {
        "sources": urls,
        "maxCostUsd": "1",
        "requestsPerSecond": 10_000,
        "idempotencyKey": "once",
    }
    status, answer = stack.http("POST", "/sync", request)
    if status >= 500:
        status, answer = stack.http("POST", "/sync", request)
    assert status in (200, 202), answer
    for _ in range(6000):  # `stack.wait` asks the API, whose calls are no part of the sync
        if stack.execution(answer["runId"])["status"] != "RUNNING":
            return
        stack.clock.sleep(0.02)
    pytest.fail("the execution did not end")


@pytest.fixture(scope="module")
def calls():
    with Site() as site, deployed() as stack:
        submit_and_wait(stack, prepared(stack, site)[1])
        return stack.requests()


def test_the_sweep_reaches_every_call(calls):
    assert len(calls) <= MOST_CALLS, "a sync makes more calls now: raise MOST_CALLS"


@pytest.mark.parametrize(("number", "moment", "kind"), CASES)
def test_a_run_commits_once_or_fails_cleanly_and_the_next_converges(
    calls, site, number, moment, kind
):
    with deployed() as stack:
        engine, urls = prepared(stack, site)
        (effect, times), nth = FAULTS[kind], Nth(stack, number % len(calls))
        for operation in {call.operation for call in calls}:
            getattr(stack.wire, moment)(operation, effect, times=times, when=nth)
        submit_and_wait(stack, urls)
        assert nth.struck

        *ours, _ = [run.result for run in recent_runs(stack.store, "default")]
        head = read_head(stack.store, "default")
        assert all(ours) and head.holder is None
        committed = [result for result in ours if result.outcome == "committed"]
        assert head.cursor == 1 + len(committed) <= 2
        if not committed:
            assert kind == "refusal", "an outage that ends is outlasted"
            assert engine.letters() and queued()
        engine.follow(ours[0])
        assert engine.sync(*urls).result.outcome == ("unchanged" if committed else "committed")
        assert sorted(row.text for row in engine.live.values()) == [
            "A sentinel.",
            "Run make twice.",
        ]
        assert (engine.cursor, engine.letters(), verify(stack.store, "default").damage) == (
            2,
            [],
            [],
        )
