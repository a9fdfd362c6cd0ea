"""What a record's row says beyond its text: its event, its changes and its label."""

from collections.abc import Iterator
from typing import Any

from deltasync.delta.comparison import EXACT, Comparison, plain_text
from deltasync.delta.fields import field_changes, status_changed, values_at
from deltasync.identity import canonical
from deltasync.model.records import GROUP_FIELD, Records
from deltasync.model.row import Event
from deltasync.records.canonical import parse_record
from deltasync.records.column_memory import ColumnMemory
from deltasync.sync.observations import RecordChange, RecordSetObservation

MAX_LABEL_CHARS = 200


class RecordDescriber:
    def __init__(self, options: Records | None, observation: RecordSetObservation | None) -> None:
        self._status: list[str] = []
        self._label: list[str] = []
        self._comparison = EXACT
        if options is None:
            return
        columns = observation.seen["layout"]["columns"] if observation else []
        options = ColumnMemory(columns=columns).respell(options)
        prefix = f"{GROUP_FIELD}." if options.duplicates == "group" else ""
        self._status = [prefix + path for path in options.status]
        self._label = [prefix + path for path in options.label]
        self._comparison = Comparison.of(options, bool(observation and observation.is_xml))

    def update(self, change: RecordChange) -> tuple[Event, dict[str, str]]:
        """Return the event of a record that replaces another, and the `changes` of its row if it has any."""
        if change.is_move:
            return "MOVED", {}
        if change.cause == "reread":
            return "UPDATED", {}
        assert change.before and change.text
        before = parse_record(change.before)
        after = parse_record(change.text)
        changes = canonical.dumps(list(field_changes(before, after, self._comparison)))
        has_new_status = change.cause is None and status_changed(
            before, after, self._status, self._comparison
        )
        return "STATUS_CHANGE" if has_new_status else "UPDATED", {"changes": changes}

    def label(self, record_text: str) -> dict[str, str]:
        """Return the `label` of a record's row, if it has one."""
        if not self._label:
            return {}
        record = parse_record(record_text)
        values = [value for path in self._label for value in values_at(record, path)]
        label = ", ".join(dict.fromkeys(filter(None, _words(values))))
        if len(label) > MAX_LABEL_CHARS:
            label = f"{label[: MAX_LABEL_CHARS - 1]}…"
        return {"label": label} if label else {}


def _words(value: Any) -> Iterator[str]:
    """Yield the texts and numbers in a value."""
    if isinstance(value, str):
        yield plain_text(value)
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)
    elif value is not None:
        yield canonical.dumps(value)
