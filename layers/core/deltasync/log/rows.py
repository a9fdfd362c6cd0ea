"""From the lines of a manifest part to rows."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import orjson

from deltasync.clock import timestamp
from deltasync.log import table_keys
from deltasync.log.commit import CommitRecord
from deltasync.log.objects import digest_of
from deltasync.log.state import Place, State
from deltasync.log.table_keys import LivePart
from deltasync.model.row import Row

DELETIONS = ("SUPERSEDED", "REMOVED")

_commit_time = lru_cache(1)(timestamp)  # a commit can have a million rows


class StoredRow(NamedTuple):
    """A line of a manifest part, and its place in the log."""

    commit: CommitRecord
    part: int
    seq: int
    fields: dict[str, Any]

    def row(self) -> Row:
        """Build the row that consumers see."""
        commit = self.commit
        row = dict(self.fields)
        # `record` and `changes` are stored as JSON text, since orjson would round their large integers.
        if "record" in row:
            row["record"] = json.loads(record_of(row))
        if "changes" in row:
            row["changes"] = json.loads(row["changes"])
        row.update(
            cursor=commit.cursor,
            seq=self.seq,
            manifestId=digest_of(commit.manifest),
            runId=commit.run_id,
            committedAt=_commit_time(commit.committed_ms),
        )
        row["deleted"] = row["event"] in DELETIONS
        return Row.model_validate(row)


def record_of(stored: dict[str, Any]) -> str:
    """Return a row's record as JSON text. The stored `record` is null where it would only repeat `text`."""
    return str(stored["record"] or stored["text"])


def stored_rows(state: State, places: Iterable[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the place and stored row of live chunks, reading each part once."""
    ordered = sorted((Place.parse(place), place) for place in places)
    for (cursor, part), group in groupby(ordered, key=lambda pair: pair[0][:2]):
        live = LivePart.from_value(state.live.get(table_keys.live_key(cursor, part)))
        lines = state.objects.lines(live.ref)
        for place, text in group:
            yield text, orjson.loads(lines[place.line])
