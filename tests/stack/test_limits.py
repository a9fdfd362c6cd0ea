"""Limits of Step Functions that moto does not enforce."""

import json

from deltasync.sync.env import Sizes
from tests.support.aws_stack import MAX_PAYLOAD_BYTES, PlatformError

MAX_HISTORY_EVENTS = 25_000
EVENTS_PER_RETRY = 3  # scheduled, started, failed
SPARE_RETRIES = 2000


def events(stack, urls, waves, batches, retries=0):
    """The history of a run with this many waves of this many batches. Stand-ins do the planning and staging."""

    def plan(event, proceed):
        return event | {"more": True, "batches": [{"heavy": False}] * batches}

    def fail(event, proceed):
        raise PlatformError("StoreUnavailable")

    stack.around("Plan", plan, waves)
    stack.around("Plan", lambda event, proceed: {"runId": event["runId"], "more": False})
    stack.around("Stage", fail, retries)
    stack.around("Stage", lambda event, proceed: {"result": "pointer"}, waves * batches)
    stack.around("Commit", lambda event, proceed: {"outcome": "committed"})
    run_id = stack.sync(urls, stream=f"s{waves}-{batches}-{retries}")["runId"]
    assert stack.execution(run_id)["status"] == "SUCCEEDED"
    return len(stack.history(run_id))


def test_the_longest_run_fits_the_history_with_room_for_retries(stack, urls):
    fixed, one = events(stack, urls, 0, 0), events(stack, urls, 1, 1)
    batch = events(stack, urls, 1, 2) - one
    wave = one - fixed - batch
    assert events(stack, urls, 3, 4) == fixed + 3 * wave + 12 * batch
    assert events(stack, urls, 1, 1, retries=1) - one == EVENTS_PER_RETRY
    assert (fixed, wave, batch) == (25, 11, 9)  # as docs/internals/protocol.md has them

    worst = fixed + Sizes().max_waves * wave + Sizes().max_batches * batch
    assert worst + SPARE_RETRIES * EVENTS_PER_RETRY <= MAX_HISTORY_EVENTS


def test_a_full_wave_fits_a_payload_many_times_over(stack, urls):
    stack.sync(urls, stream="s" * 40)
    one_batch = max(len(json.dumps(record.event)) for record in stack.calls_of("Plan"))
    assert one_batch * Sizes().wave_batches < MAX_PAYLOAD_BYTES / 10
