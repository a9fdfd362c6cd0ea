"""Announcing commits on EventBridge. An announcement is a hint with a cursor; the log is the authority."""

import json
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from deltasync.aws.runtime import Runtime
from deltasync.clock import timestamp
from deltasync.errors import TryAgain
from deltasync.log.commit import COMMIT, CommitRecord
from deltasync.log.head import streams
from deltasync.log.objects import digest_of
from deltasync.storage.aws.boto import call_with_retry
from deltasync.storage.ports import Item, known_fields, scan

SOURCE, DETAIL_TYPE = "deltasync", "Commit"
ENTRIES_PER_CALL = 10

Commit = tuple[str, Item]
"""A stream, and one of its commit records."""


def announce(here: Runtime, commits: Sequence[Commit]) -> None:
    """Raises unless EventBridge has taken every one."""
    for start in range(0, len(commits), ENTRIES_PER_CALL):
        _put(
            here,
            [_entry(here.stack, *commit) for commit in commits[start : start + ENTRIES_PER_CALL]],
        )


def commits_between(here: Runtime, first_ms: int, last_ms: int) -> Iterator[Commit]:
    for stream in streams(here.store):
        newest_first = (item for _, item in scan(here.store, stream, COMMIT, reverse=True))
        since = list(takewhile(lambda item: item["committed_ms"] >= first_ms, newest_first))
        yield from ((stream, item) for item in reversed(since) if item["committed_ms"] <= last_ms)


def _entry(stack: str, stream: str, item: Item) -> dict[str, Any]:
    record = CommitRecord(**known_fields(CommitRecord, item))
    detail = {
        "stack": stack,
        "stream": stream,
        "cursor": record.cursor,
        "manifestId": digest_of(record.manifest),
        "runId": record.run_id,
        "epoch": record.epoch,
        "rows": record.rows,
        "counts": json.loads(record.counts),
        "committedAt": timestamp(record.committed_ms),
    }
    return {"Source": SOURCE, "DetailType": DETAIL_TYPE, "Detail": json.dumps(detail)}


def _put(here: Runtime, entries: list[dict[str, Any]]) -> None:
    """Send up to ten events. EventBridge answers 200 even when it refused some, and lists all in the order given."""
    pending = entries

    def try_once() -> None:
        nonlocal pending
        reply = here.connect("events").put_events(Entries=pending)
        if reply.get("FailedEntryCount"):
            results = zip(pending, reply["Entries"], strict=True)
            pending = [entry for entry, result in results if not result.get("EventId")]
            raise TryAgain

    call_with_retry(try_once, "announce commits on EventBridge", here.clock)
