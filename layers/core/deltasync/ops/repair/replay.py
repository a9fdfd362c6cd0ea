"""Replaying a stream's log, for all of a state that rows can tell."""

import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import orjson

from deltasync.log import table_keys
from deltasync.log.commit import CommitRecord, read_commits
from deltasync.log.read.reader import Reader
from deltasync.log.rows import DELETIONS


class LiveChunk(NamedTuple):
    source: str  # that brought it
    path: str
    digest: str
    place: str
    is_record: bool


@dataclass
class ReplayedLog:
    # By URL and chunk id, in the order of arrival.
    live: defaultdict[str, dict[str, LiveChunk]] = field(default_factory=lambda: defaultdict(dict))
    index: dict[str, Any] = field(default_factory=dict)
    last_change: dict[str, CommitRecord] = field(default_factory=dict)  # by source name


def replay_log(reader: Reader, cursor: int, keep_lease: Callable[[], None]) -> ReplayedLog:
    """Read every row up to a cursor. Raises StoreDamaged if one is missing."""
    log = ReplayedLog()
    for commit in read_commits(reader.store, reader.stream, 0, cursor):
        subjects: list[str] = []  # of each row
        for part, (ref, _) in enumerate(reader.objects.json(commit.manifest)["parts"]):
            keep_lease()
            for line, row in enumerate(map(orjson.loads, reader.objects.lines(ref))):
                _apply(log, commit, row, f"{commit.cursor}.{part}.{line}", seq=len(subjects))
                subjects.append(row["sectionPath"] if "record" in row else row["sourceUrl"])
        _index_history(log, commit, subjects)
    return log


def _apply(
    log: ReplayedLog, commit: CommitRecord, row: dict[str, Any], place: str, seq: int
) -> None:
    source = sys.intern(row["source"])
    log.last_change[source] = commit
    chunks = log.live[row["sourceUrl"]]
    if row["event"] in DELETIONS:
        chunks.pop(row["chunkId"], None)
        return
    chunks[row["chunkId"]] = LiveChunk(
        source, row["sectionPath"], row["contentHash"], place, is_record="record" in row
    )
    log.index[table_keys.chunk_key(row["chunkId"])] = (commit.cursor, seq)


def _index_history(log: ReplayedLog, commit: CommitRecord, subjects: list[str]) -> None:
    """Add an entry for each stretch of rows about one page or record."""
    seq = 0
    for subject, rows in groupby(subjects):
        count = len(list(rows))
        key = table_keys.history_prefix(subject) + table_keys.position(commit.cursor, seq)
        log.index[key] = count
        seq += count
