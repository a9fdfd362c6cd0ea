"""Working out a record source's column memory from the records that it has."""

from collections.abc import Iterable, Iterator
from typing import Any

from deltasync.log.state import RecordLayout
from deltasync.model.records import GROUP_FIELD
from deltasync.records.column_memory import MAX_NAMES


def layout_of(records: Iterable[dict[str, Any]]) -> RecordLayout:
    """Return a layout under which the same file gives these very records."""
    columns: dict[str, None] = {}
    always_list: dict[str, bool] = {}  # by path
    may_be_xml = True
    for record in records:
        may_be_xml = may_be_xml and _is_all_text(record)
        for member in _members(record):
            columns.update(dict.fromkeys(_column_names(member)))
            _note_lists(member, "", always_list)
    lists = [path for path, is_list in always_list.items() if is_list and may_be_xml]
    return RecordLayout(columns=list(columns)[:MAX_NAMES], lists=lists[:MAX_NAMES])


def _members(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the records as they were read: several, if duplicates were grouped."""
    group = record.get(GROUP_FIELD)
    if isinstance(group, list) and all(isinstance(member, dict) for member in group):
        return group
    return [record]


def _column_names(record: dict[str, Any]) -> Iterator[str]:
    """Yield a record's field names, and for a list of joined rows, theirs."""
    for name, value in record.items():
        joined = [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []
        if not joined:
            yield name
        for row in joined:
            yield from row


def _is_all_text(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_all_text, value.values()))
    if isinstance(value, list):
        return all(map(_is_all_text, value))
    return value is None or isinstance(value, str)


def _note_lists(fields: dict[str, Any], prefix: str, always_list: dict[str, bool]) -> None:
    """An XML element that was remembered as repeating is a list in every record that has it."""
    for name, value in fields.items():
        path = prefix + name
        always_list[path] = always_list.get(path, True) and isinstance(value, list)
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                _note_lists(item, f"{path}.", always_list)
