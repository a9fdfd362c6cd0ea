"""A record's changes for people: one line for each value, and never a whole array for the sake of one item."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from deltasync.model.row import FieldChange, ItemChange, ValueChange

ABSENT = "(absent)"
MAX_NOTE_CHARS = 60


class ChangeLine(NamedTuple):
    path: str
    before: str | None  # as JSON; None if there is nothing to show
    after: str | None
    note: str | None = None


def change_lines(changes: Iterable[FieldChange]) -> Iterator[ChangeLine]:
    for change in changes:
        if change.items is None:
            yield _value_line(change.path, change)
        elif not change.items:
            yield ChangeLine(change.path, None, None, "the same items in another order")
        for item in change.items or ():
            yield from _item_lines(f"{change.path}[{item.index}]", item)


def _item_lines(path: str, item: ItemChange) -> Iterator[ChangeLine]:
    if item.kind == "added":
        yield ChangeLine(path, None, _json(item.after), "added")
    elif item.kind == "removed":
        yield ChangeLine(path, _json(item.before), None, "removed")
    for change in item.changes or ():
        yield _value_line(f"{path}.{change.path}", change, _item_name(item))


def _value_line(path: str, change: ValueChange, note: str | None = None) -> ChangeLine:
    before = ABSENT if change.missing == "before" else _json(change.before)
    after = ABSENT if change.missing == "after" else _json(change.after)
    return ChangeLine(path, before, after, note)


def _item_name(item: ItemChange) -> str | None:
    """Return the first short texts that a changed item kept, to know it by."""
    kept = [value for name, value in item.after.items() if item.before.get(name) == value]
    names: list[str] = []
    for value in kept:
        if isinstance(value, str) and 0 < len(value) <= MAX_NOTE_CHARS - sum(map(len, names)):
            names.append(value)
    return ", ".join(names[:3]) or None


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
