"""`sync --every`: the same sync again and again, until the process is stopped."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import count
from typing import Any, NoReturn

from deltasync.cli.options import connect
from deltasync.cli.summary import headline
from deltasync.cli.terminal import print_json, safe_line, tell
from deltasync.client.client import Client, backend_of
from deltasync.clock import Clock, timestamp
from deltasync.errors import DeltaSyncError, InvalidRequest, StoreDamaged, StoreUnavailable
from deltasync.model.result import Result
from deltasync.ops.collect import collect
from deltasync.ops.schedules import expressions as timing

COLLECT_EVERY_S = 6 * timing.HOUR_S


def watch(request: dict[str, Any], args: Namespace) -> NoReturn:
    period_s = timing.seconds(args.every)
    if request.get("idempotencyKey") or request.get("idempotency_key"):
        raise InvalidRequest(
            "with an idempotency key, every run after the first would do nothing: leave it out"
        )
    if args.no_wait:
        raise InvalidRequest(
            "--every waits for each run: leave out --no-wait, or use `deltasync schedule`"
        )
    runs_a_collection = max(1, COLLECT_EVERY_S // period_s)
    with connect(args) as client:
        clock = backend_of(client).store.clock
        turns = _turns(clock, period_s)
        while True:
            turn = next(turns)
            result = _run(client, request, clock, as_json=args.json)
            if result and turn % runs_a_collection == 0 and not (args.stack or result.dry_run):
                _collect(client, result.stream)


def _turns(clock: Clock, period_s: int) -> Iterator[int]:
    """On a fixed grid, so that the time a run takes adds no drift. Turns that a long run missed are not made up."""
    start_s = clock.monotonic()
    for turn in count():
        yield turn
        clock.sleep(period_s - (clock.monotonic() - start_s) % period_s)


def _run(client: Client, request: dict[str, Any], clock: Clock, *, as_json: bool) -> Result | None:
    options, result = dict(request), None
    try:
        result = client.sync(*options.pop("sources"), **options)
    except (InvalidRequest, StoreDamaged):
        raise  # no later run would fare better
    except Exception as error:
        code = error.code if isinstance(error, DeltaSyncError) else "internal"
        failed = {"outcome": "failed", "error": code, "message": str(error)}
        print(json.dumps(failed) if as_json else _line(clock, f"Failed: {error}"))
    else:
        print_json(result) if as_json else print(_line(clock, headline(result) + _trouble(result)))
    sys.stdout.flush()
    return result


def _line(clock: Clock, words: str) -> str:
    return safe_line(f"{timestamp(clock.now_ms())[:19]}Z  {words}")


def _trouble(result: Result) -> str:
    if not (result.failure_count or result.held_count):
        return ""
    return f" ({result.failure_count:,} failed, {result.held_count:,} held in run {result.run_id})"


def _collect(client: Client, stream: str) -> None:
    try:
        collect(backend_of(client).store, stream, False)
    except StoreUnavailable as error:
        tell(f"deltasync: garbage was not collected this time: {error}")
