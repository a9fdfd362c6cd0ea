"""Finds what changed between two versions of a record."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from deltasync.delta.comparison import EXACT, Comparison
from deltasync.delta.items import differing_items
from deltasync.identity import canonical

Change = dict[str, Any]  # a FieldChange or an ItemChange, as JSON


def field_changes(
    before: dict[str, Any], after: dict[str, Any], comparison: Comparison = EXACT, prefix: str = ""
) -> Iterator[Change]:
    """Yields a change for each field that differs, at the deepest object that both versions have.

    An array is one change, with the items that differ. `prefix` leads from the record to these objects.
    """
    for name in canonical.sort_keys(before.keys() | after.keys()):
        old = before.get(name)
        new = after.get(name)
        path = prefix + name
        change = {"path": path, **_sides(old, new)}
        if isinstance(old, dict) and isinstance(new, dict):
            if not comparison.same(old, new, path):
                yield from field_changes(old, new, comparison, f"{path}.")
        elif not comparison.same(old, new, path):
            if _have_items(old, new, comparison):
                items = _item_changes(_as_array(old), _as_array(new), path, comparison)
                change["items"] = list(items)
            yield change
        elif name not in before and not comparison.ignores_empty:
            yield change | {"missing": "before"}
        elif name not in after and not comparison.ignores_empty:
            yield change | {"missing": "after"}


def status_changed(
    before: Any, after: Any, paths: Sequence[str], comparison: Comparison = EXACT
) -> bool:
    """Whether the two records differ at any of the status paths."""
    for path in paths:
        if _texts_at(before, path, comparison) != _texts_at(after, path, comparison):
            return True
        # Two items of an unordered array can trade their values, which leaves the sorted ones as they were.
        for array in _unordered_above(path, comparison):
            for old, new in _changed_items(before, after, array, comparison):
                if _texts_at(old, path, comparison) != _texts_at(new, path, comparison):
                    return True
    return False


def values_at(value: Any, path: str) -> Iterator[Any]:
    """Yields the values at a dotted path, which passes through arrays. A field's name may hold dots itself."""
    if isinstance(value, list):
        for item in value:
            yield from values_at(item, path)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name == path:
                yield item
            elif path.startswith(f"{name}."):
                yield from values_at(item, path[len(name) + 1 :])


def _texts_at(record: Any, path: str, comparison: Comparison) -> list[str]:
    texts = (comparison.text(value, path) for value in values_at(record, path))
    filled = [text for text in texts if text != "null"]
    # An edit to any field can move an item of an unordered array, so the order says nothing.
    return sorted(filled) if _unordered_above(path, comparison) else filled


def _unordered_above(path: str, comparison: Comparison) -> list[str]:
    return [array for array in comparison.unordered if path.startswith(f"{array}.")]


def _changed_items(
    before: Any, after: Any, array: str, comparison: Comparison
) -> Iterator[tuple[Any, Any]]:
    """Yields both versions of each changed item of an array, each as a record that has only that item."""
    old_items = _items_at(before, array)
    new_items = _items_at(after, array)
    for old, new in differing_items(old_items, new_items, array, comparison):
        if old is not None and new is not None:
            yield {array: old_items[old]}, {array: new_items[new]}


def _items_at(record: Any, path: str) -> list[Any]:
    return [item for value in values_at(record, path) for item in _as_array(value)]


def _as_array(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _have_items(old: Any, new: Any, comparison: Comparison) -> bool:
    if comparison.ignores_empty and old and new:
        # An XML element may be an array only in the version where it repeats.
        return isinstance(old, list) or isinstance(new, list)
    return isinstance(old, list) and isinstance(new, list)


def _sides(old: Any, new: Any) -> Change:
    """Returns `before` and `after`. Numbers that a reader would round to the same double are given as text."""
    both_numbers = isinstance(old, float | Decimal) and isinstance(new, float | Decimal)
    if both_numbers and float(old) == float(new):
        return {"before": canonical.dumps(old), "after": canonical.dumps(new)}
    return {"before": old, "after": new}


def _item_changes(
    before: list[Any], after: list[Any], path: str, comparison: Comparison
) -> Iterator[Change]:
    for old, new in differing_items(before, after, path, comparison):
        if old is not None and new is not None:
            changes = field_changes(before[old], after[new], comparison, f"{path}.")
            inner = [each for change in changes for each in _flattened(change, f"{path}.")]
            sides = _sides(before[old], after[new])
            yield {"kind": "changed", "index": new, **sides, "changes": inner}
        elif old is not None:
            yield {"kind": "removed", "index": old, **_sides(before[old], None)}
        elif new is not None:
            yield {"kind": "added", "index": new, **_sides(None, after[new])}


def _flattened(change: Change, prefix: str) -> Iterator[Change]:
    """Yields a change within an item by its path from there. An inner array's items are numbered in the path."""
    path = change["path"].removeprefix(prefix)
    items = change.pop("items", None)
    if not items:
        yield change | {"path": path}
        return
    for item in items:
        item_path = f"{path}.{item['index']}"
        if item["kind"] == "changed":
            for inner in item["changes"]:
                yield inner | {"path": f"{item_path}.{inner['path']}"}
        else:
            yield {"path": item_path, "before": item["before"], "after": item["after"]}
