"""Announcing commits on EventBridge. An announcement is a hint with a cursor; the log is the authority."""

import json
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from deltasync.aws.runtime import Runtime
from deltasync.clock import timestamp
from deltasync.log.commit import COMMIT, CommitRecord
from deltasync.log.head import streams
from deltasync.log.objects import digest_of
from deltasync.storage.aws.boto import faults, tries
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


def _put(here: Runtime, pending: list[dict[str, Any]]) -> None:
    """EventBridge answers 200 even when it refused some entries, and lists all in the order given."""
    action = "announce commits on EventBridge"
    for _ in tries(here.clock, action):
        with faults(action):
            reply = here.connect("events").put_events(Entries=pending)
        if not reply.get("FailedEntryCount"):
            return
        pending = [
            entry
            for entry, fate in zip(pending, reply["Entries"], strict=True)
            if not fate.get("EventId")
        ]
