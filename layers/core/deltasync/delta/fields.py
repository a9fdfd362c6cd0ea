"""What changed between two versions of a record."""

from collections.abc import Iterator, Sequence
from typing import Any

from deltasync.identity import canonical


def field_changes(
    before: dict[str, Any], after: dict[str, Any], prefix: str = ""
) -> Iterator[dict[str, Any]]:
    """One change for each field that differs, at the deepest object that both have. An array is one value."""
    for name in canonical.sort_keys(before.keys() | after.keys()):
        old, new = before.get(name), after.get(name)
        change = {"path": prefix + name, "before": old, "after": new}
        if isinstance(old, dict) and isinstance(new, dict):
            yield from field_changes(old, new, f"{prefix}{name}.")
        elif not _same(old, new):
            yield change
        elif name not in before or name not in after:
            yield change | {"missing": "after" if name in before else "before"}


def status_changed(
    before: Any, after: Any, paths: Sequence[str], unordered: Sequence[str] = ()
) -> bool:
    """In an unordered array, an edit to any field can move an item, so its statuses are compared as a whole."""
    for path in paths:
        old, new = (
            list(map(canonical.dumps, _values_at(record, path))) for record in (before, after)
        )
        if any(path.startswith(f"{array}.") for array in unordered):
            old, new = sorted(old), sorted(new)
        if old != new:
            return True
    return False


def _values_at(value: Any, path: str) -> Iterator[Any]:
    """A name may hold dots itself. A status that is null is the same as none."""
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
    """Python's own equality takes true for 1."""
    return bool(old == new) and (type(old) is str or canonical.dumps(old) == canonical.dumps(new))
