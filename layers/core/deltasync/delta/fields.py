"""Finds what changed between two versions of a record."""

from collections.abc import Iterator, Sequence
from typing import Any

from deltasync.identity import canonical


def field_changes(
    before: dict[str, Any], after: dict[str, Any], prefix: str = ""
) -> Iterator[dict[str, Any]]:
    """Yields a change for each field that differs, at the deepest object that both versions have.

    An array counts as one value.
    """
    for name in canonical.sort_keys(before.keys() | after.keys()):
        old = before.get(name)
        new = after.get(name)
        change = {"path": prefix + name, "before": old, "after": new}
        if isinstance(old, dict) and isinstance(new, dict):
            yield from field_changes(old, new, f"{prefix}{name}.")
        elif not _same(old, new):
            yield change
        elif name not in before:
            yield change | {"missing": "before"}
        elif name not in after:
            yield change | {"missing": "after"}


def status_changed(
    before: Any, after: Any, paths: Sequence[str], unordered: Sequence[str] = ()
) -> bool:
    """Whether the two records differ at any of the status paths."""
    for path in paths:
        old = [canonical.dumps(value) for value in _values_at(before, path)]
        new = [canonical.dumps(value) for value in _values_at(after, path)]
        in_unordered_array = any(path.startswith(f"{array}.") for array in unordered)
        if in_unordered_array:
            # An edit to any field can move an item there, so the order says nothing.
            old.sort()
            new.sort()
        if old != new:
            return True
    return False


def _values_at(value: Any, path: str) -> Iterator[Any]:
    """Yields the values at a dotted path, except nulls. A field's name may hold dots itself."""
    if isinstance(value, list):
        for item in value:
            yield from _values_at(item, path)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name == path and item is not None:
                yield item
            elif path.startswith(f"{name}."):
                yield from _values_at(item, path[len(name) + 1 :])


def _same(old: Any, new: Any) -> bool:
    """Whether two values are the same JSON. Python's own equality takes true for 1."""
    return bool(old == new) and (type(old) is str or canonical.dumps(old) == canonical.dumps(new))
