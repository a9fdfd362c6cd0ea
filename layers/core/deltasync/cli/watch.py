"""`sync --every`: the same sync again and again, until the process is stopped."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NoReturn

from deltasync.cli.summary import headline
from deltasync.cli.terminal import print_json, safe_line, tell
from deltasync.client.client import Client
from deltasync.clock import Clock, timestamp
from deltasync.errors import DeltaSyncError, InvalidRequest, StoreDamaged, StoreUnavailable
from deltasync.model.result import Result
from deltasync.ops.schedules import expressions

COLLECT_EVERY_S = 6 * expressions.HOUR_S


def period_of(request: dict[str, Any], args: Namespace) -> int:
    """Return the seconds of --every. Raise InvalidRequest if the request cannot be repeated."""
    period_s = expressions.seconds(args.every)
    if request.get("idempotencyKey") or request.get("idempotency_key"):
        raise InvalidRequest(
            "with an idempotency key, every run after the first would do nothing: leave it out"
        )
    if args.no_wait:
        raise InvalidRequest(
            "--every waits for each run: leave out --no-wait, or use `deltasync schedule`"
        )
    return period_s


def watch(
    client: Client,
    request: dict[str, Any],
    args: Namespace,
    period_s: int,
    after_run: Callable[[], object],
) -> NoReturn:
    runs_per_collection = max(1, COLLECT_EVERY_S // period_s)
    clock = client.clock
    turns = _turns(clock, period_s)
    last_cursor = 0
    while True:
        turn = next(turns)
        result = _run(client, request, clock, as_json=args.json)
        if result:
            _report_rollback(result, last_cursor)
            last_cursor = result.cursor
        after_run()
        # A stack collects its own garbage.
        collection_is_due = turn % runs_per_collection == 0 and not args.stack
        if collection_is_due and result and not result.dry_run:
            _collect(client, result.stream)


def _turns(clock: Clock, period_s: int) -> Iterator[int]:
    """Yield the number of each run when it is due.

    On a fixed grid, so that the time a run takes adds no drift. Turns that a long run missed are not made up.
    """
    start_s = clock.monotonic()
    for turn in count():
        yield turn
        clock.sleep(period_s - (clock.monotonic() - start_s) % period_s)


def _run(client: Client, request: dict[str, Any], clock: Clock, *, as_json: bool) -> Result | None:
    """Sync once and print the outcome. Returns None after an error that a later run may not meet."""
    options = dict(request)
    result = None
    try:
        result = client.sync(*options.pop("sources", ()), **options)
    except (InvalidRequest, StoreDamaged):
        raise  # no later run would fare better
    except Exception as error:
        code = error.code if isinstance(error, DeltaSyncError) else "internal"
        failed = {"outcome": "failed", "error": code, "message": str(error)}
        print(json.dumps(failed) if as_json else _timestamped(clock, f"Failed: {error}"))
    else:
        if as_json:
            print_json(result)
        else:
            print(_timestamped(clock, headline(result) + _problem_counts(result)))
    sys.stdout.flush()
    return result


def _report_rollback(result: Result, last_cursor: int) -> None:
    """Say so if a run began at an earlier cursor than the one that the run before it reached."""
    began_at = result.cursor - (result.outcome == "committed")
    if began_at < last_cursor:
        tell(
            f"deltasync: the store was restored or recreated: its cursor fell from {last_cursor} to {began_at}. "
            "Watching goes on, and consumers must start again from a snapshot"
        )


def _timestamped(clock: Clock, words: str) -> str:
    return safe_line(f"{timestamp(clock.now_ms())[:19]}Z  {words}")


def _problem_counts(result: Result) -> str:
    if not (result.failure_count or result.held_count):
        return ""
    return f" ({result.failure_count:,} failed, {result.held_count:,} held in run {result.run_id})"


def _collect(client: Client, stream: str) -> None:
    try:
        client.collect_garbage(stream=stream)
    except StoreUnavailable as error:
        tell(f"deltasync: garbage was not collected this time: {error}")
