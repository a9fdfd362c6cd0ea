"""From the lines of a manifest part to rows."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import orjson

from deltasync.log import table_keys as index
from deltasync.log.commit import CommitRecord
from deltasync.log.objects import digest_of
from deltasync.log.state import Place, State
from deltasync.model.row import Row

DELETIONS = ("SUPERSEDED", "REMOVED")


class Stored(NamedTuple):
    commit: CommitRecord
    part: int
    seq: int
    fields: dict[str, Any]

    def row(self) -> Row:
        """`record` and `changes` are stored as JSON text, since orjson would round their large integers."""
        commit, row = self.commit, dict(self.fields)
        if "record" in row:
            row["record"] = json.loads(record_of(row))
        if "changes" in row:
            row["changes"] = json.loads(row["changes"])
        row.update(
            cursor=commit.cursor,
            seq=self.seq,
            manifestId=digest_of(commit.manifest),
            runId=commit.run_id,
        )
        row["deleted"] = row["event"] in DELETIONS
        return Row.model_validate(row)


def lines_of(mask: int) -> Iterator[int]:
    return (line for line, bit in enumerate(reversed(f"{mask:b}")) if bit == "1")


def record_of(stored: dict[str, Any]) -> str:
    """A stored `record` is null where it would only repeat `text`."""
    return str(stored["record"] or stored["text"])


def stored_rows(state: State, places: Iterable[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The stored rows of live chunks, with each part read once."""
    ordered = sorted((Place.parse(place), place) for place in places)
    for (cursor, part), group in groupby(ordered, key=lambda pair: pair[0][:2]):
        lines = state.objects.lines(state.live.get(index.live_key(cursor, part))[0])
        yield from ((text, orjson.loads(lines[place.line])) for place, text in group)
