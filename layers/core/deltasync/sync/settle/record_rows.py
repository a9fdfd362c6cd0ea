"""Writing the rows and tables of the records that were admitted."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Any

from deltasync.delta.fields import field_changes, status_changed
from deltasync.identity import canonical
from deltasync.identity.ids import chunk_id
from deltasync.log.append import Appender
from deltasync.log.rows import record_of, stored_rows
from deltasync.log.table import Entry
from deltasync.model.records import GROUP_FIELD
from deltasync.records.column_memory import ColumnMemory
from deltasync.sync.settle.ledger import Ledger
from deltasync.sync.settle.records import Candidate, RecordSet
from deltasync.sync.settle.sharing import Sharing

WINDOW_RECORDS = 50_000  # whose old rows are in memory at once


class RecordRows:
    def __init__(self, ledger: Ledger, sets: list[RecordSet], out: Appender) -> None:
        self._state, self._sets, self._out = ledger.job.state, sets, out
        self._sharing = Sharing(sets)
        self._statuses = {one: _status_paths(one) for one in sets}

    def write(self) -> None:
        for one in self._sets:
            entries, after = self._apply(one), one.account.after
            if segments := self._out.write_table(one.table, _in_key_order(entries), len(entries)):
                after.tables[one.url] = segments
            else:
                after.tables.pop(one.url, None)
            if one.observation:
                self._out.counts["SNAPSHOT_NO_DIFF"] += one.observation.total - one.fresh
                after.seen = dict(one.observation.seen or {})
            # With part of a file applied, neither its old ETag nor its new one describes what the state has.
            if one.account.holds or one.account.behind or not one.account.source.records:
                after.seen = {name: value for name, value in after.seen.items() if name != "file"}

    def _apply(self, one: RecordSet) -> list[str]:
        """Returns the table's changes as "path NUL value", which sorts by path and is small enough for a million."""
        entries, changes = [], one.changes()
        while window := list(islice(changes, WINDOW_RECORDS)):
            olds = dict(
                stored_rows(self._state, (change.old[65:] for change in window if change.old))
            )
            for change in window:
                place = self._change(one, change, olds[change.old[65:]] if change.old else None)
                entries.append(
                    f"{change.path}\0{change.digest} {place}" if place else f"{change.path}\0"
                )
                one.account.after.records += (place is not None) - (change.old is not None)
        one.account.changed |= bool(entries)
        return entries

    def _change(self, one: RecordSet, change: Candidate, old: dict[str, Any] | None) -> str | None:
        shared, (old_digest, _, old_place) = bool(one.holdings), (change.old or "").partition(" ")
        if old and shared and not self._sharing.may_leave(one, change.path, old_digest, old_place):
            old = None
        place = self._sharing.place_of(one, change) if shared and change.digest else None
        arrives = change.digest is not None and place is None
        if arrives:
            place = self._arrive(one, change, old)
        if arrives and shared and place:
            self._sharing.arrived(one.url, change, place)
        if old:
            event, source = "SUPERSEDED" if arrives else "REMOVED", one.account.name
            self._out.leave(
                event, source, one.url, change.path, old_digest, old_place, record=record_of(old)
            )
        return place

    def _arrive(self, one: RecordSet, change: Candidate, old: dict[str, Any] | None) -> str:
        event, body = "NEW", {"text": change.text, "record": change.record}
        assert change.digest and change.text
        if old:
            before, after = json.loads(old["text"]), json.loads(change.text)
            event = (
                "STATUS_CHANGE"
                if status_changed(before, after, *self._statuses[one])
                else "UPDATED"
            )
            body["replaces"] = chunk_id(one.url, change.path, old["contentHash"])
            body["changes"] = canonical.dumps(list(field_changes(before, after)))
        return self._out.arrive(event, one.account.name, one.url, change.path, change.digest, body)


def _status_paths(one: RecordSet) -> tuple[list[str], list[str]]:
    """Those of the status fields and of the unordered arrays, as the records' texts have them."""
    if not (one.observation and one.observation.seen and (options := one.account.source.records)):
        return [], []
    options = ColumnMemory(columns=one.observation.seen["layout"]["columns"]).respell(options)
    if options.duplicates == "group":
        return [f"{GROUP_FIELD}.{path}" for path in options.status], [GROUP_FIELD]
    return list(options.status), [*options.unordered, *(join.into for join in options.join)]


def _in_key_order(entries: list[str]) -> Iterable[Entry]:
    entries.sort()
    for entry in entries:
        path, _, value = entry.partition("\0")
        yield path, value or None
