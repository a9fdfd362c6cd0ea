"""A run's result, for people."""

import shlex
from argparse import Namespace
from collections.abc import Iterator

from deltasync.cli.exits import Exit, exit_for
from deltasync.cli.terminal import paint, print_json, safe_line
from deltasync.model.result import Result

_MAX_LISTED = 10
_COUNTS = {
    "NEW": "new",
    "UPDATED": "updated",
    "STATUS_CHANGE": "changed in status",
    "MOVED": "moved",
    "REMOVED": "removed",
    "SNAPSHOT_NO_DIFF": "unchanged",
}


def report(result: Result, args: Namespace) -> Exit:
    """Print a run's result, and return the exit status for it."""
    if args.json:
        print_json(result)
    else:
        print("\n".join(_summary(result, args)))
    return exit_for(result, waited=not args.no_wait)


def _summary(result: Result, args: Namespace) -> Iterator[str]:
    for found in result.discovered[:_MAX_LISTED]:
        pages = f"{found.pages:,} page{'' if found.pages == 1 else 's'}"
        gaps = "" if found.complete else " (the listing is incomplete)"
        yield safe_line(f"Found {pages} of {found.source} by {found.method}{gaps}.")
    yield from _more(len(result.discovered), "site(s)")
    yield paint(safe_line(headline(result)), "bold")
    if result.outcome == "budget_exceeded":
        yield "Raise --max-cost-usd, or add --on-budget commit to catch up over several runs."
    for failure in result.failures[:_MAX_LISTED]:
        cause = safe_line(f"{failure.url} ({failure.reason}): {failure.message}")
        yield f"  {paint('failed', 'red')} {cause}"
    yield from _more(result.failure_count, "failure(s)")
    for hold in result.held[:_MAX_LISTED]:
        yield f"  {paint('held', 'yellow')} " + safe_line(f"{hold.source}: {hold.message}")
    yield from _more(result.held_count, "hold(s)")
    for notice in result.notices[:_MAX_LISTED]:
        yield f"  {paint('note', 'dim')} " + safe_line(f"{notice.source}: {notice.message}")
    yield from _more(result.notice_count, "notice(s)")
    if result.outcome == "committed" and not result.dry_run:
        yield paint(safe_line(f"To see the changes: {_changes_command(result, args)}"), "dim")


def headline(result: Result) -> str:
    counts = ", ".join(
        f"{result.counts[event]:,} {word}"
        for event, word in _COUNTS.items()
        if result.counts.get(event)
    )
    figures = f"{counts or 'no chunks'}."
    if result.priced:
        figures += f" Cost ${result.to_json()['costUsd']}."
    match result.outcome:
        case "committed" | "unchanged" if result.dry_run:
            return f"Dry run, nothing committed: {figures}"
        case "committed":
            return f"Committed cursor {result.cursor}: {figures}"
        case "unchanged":
            return f"Nothing to commit, still at cursor {result.cursor}: {figures}"
        case "running":
            return f"Running as {result.run_id}."
        case "budget_exceeded":
            return f"Over budget, nothing committed: the changes need at least ${result.to_json()['neededUsd']}."
        case "busy":
            return f"Busy: {result.message or 'another run holds this stream'}"
        case "failed":
            return f"Failed: {result.message or 'no source could be checked'}"


def _more(total: int, things: str) -> Iterator[str]:
    if total > _MAX_LISTED:
        yield f"  and {total - _MAX_LISTED:,} more {things}: see --json"


def _changes_command(result: Result, args: Namespace) -> str:
    words = ["deltasync", "changes", "--after", str(result.cursor - 1)]
    if args.store:
        words += ["--store", args.store]
    if args.stack:
        words += ["--stack", args.stack]
    if result.stream != "default":
        words += ["--stream", result.stream]
    return shlex.join(words)
