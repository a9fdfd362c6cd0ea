"""A record's changes for people: one line for each value, and never a whole array for the sake of one item."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from deltasync.delta.word_diff import Span, word_diff
from deltasync.model.row import FieldChange, ItemChange, ValueChange

ABSENT = "(absent)"
MAX_NOTE_CHARS = 60
LONG_VALUE_CHARS = 60


class ChangeLine(NamedTuple):
    path: str
    before: str | None  # as JSON; None if there is nothing to show
    after: str | None
    note: str | None = None

    @property
    def spans(self) -> list[Span]:
        """Both values word by word, with strings unquoted."""
        before = _plain(self.before)
        after = _plain(self.after)
        # The number 7 and the string "7" differ only as JSON.
        if before == after:
            return word_diff(self.before or "", self.after or "")
        return word_diff(before, after)

    @property
    def is_long_edit(self) -> bool:
        """Whether `spans` reads better than the two values side by side."""
        sides = (self.before or "", self.after or "")
        are_strings = all(side.startswith('"') for side in sides)
        return are_strings and max(map(len, sides)) > LONG_VALUE_CHARS


def change_lines(changes: Iterable[FieldChange]) -> Iterator[ChangeLine]:
    for change in changes:
        if change.items is None:
            yield _value_line(change.path, change)
        elif not change.items:
            yield ChangeLine(change.path, None, None, "the same items in another order")
        for item in change.items or ():
            yield from _item_lines(f"{change.path}[{item.index}]", item)


def record_lines(record: dict[str, Any], is_removed: bool = False) -> Iterator[ChangeLine]:
    """Yields a line for each value of a record that came or went whole."""
    for name, field in record.items():
        for path, value in _leaves(name, field):
            shown = _json(value)
            yield ChangeLine(path, shown, None) if is_removed else ChangeLine(path, None, shown)


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _leaves(f"{path}.{name}", inner)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from _leaves(f"{path}[{index}]", item)
    else:
        yield path, value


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


def _plain(shown: str | None) -> str:
    if shown and shown.startswith('"'):
        return str(json.loads(shown))
    return shown or ""
