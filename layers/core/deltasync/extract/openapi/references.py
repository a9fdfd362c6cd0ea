"""Finds what a description's local `$ref`s point to."""

from typing import Any, NamedTuple
from urllib.parse import unquote

from deltasync.extract import limits

_MAX_RESOLVED_VALUES = 1000  # that references may add to one operation


class _Extent(NamedTuple):
    """How many values a part holds, and the references among them."""

    values: int
    references: set[str]


class References:
    """Resolves the references of one description, and remembers how they were shown."""

    def __init__(self, description: dict[str, Any]) -> None:
        self._description = description
        self._extents: dict[str, _Extent] = {}
        self.resolved: set[str] = set()  # written out in some section
        self.deferred: set[str] = set()  # only named in some section

    def lookup(self, reference: str) -> Any:
        """Returns what a local reference points to, or None. No other file is ever read."""
        if not reference.startswith("#/"):
            return None
        value: Any = self._description
        for step in pointer_steps(reference):
            if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            elif isinstance(value, dict):
                value = value.get(step)
            else:
                return None
        return value

    def follow(self, value: Any) -> Any:
        """Returns an object merged with what its `$ref` points to, through a chain of them."""
        for _ in range(limits.MAX_REFERENCE_DEPTH):
            reference = reference_of(value)
            target = self.lookup(reference)
            if not isinstance(target, dict):
                break
            self.resolved.add(reference)
            value = target | without_reference(value)
        return value

    def fitting_depth(self, operation: dict[str, Any]) -> int:
        """Returns how many levels of references an operation can show and stay readable."""
        seen: set[str] = set()
        level = _measure(operation).references
        values = 0
        for depth in range(limits.MAX_REFERENCE_DEPTH):
            seen |= level
            next_level: set[str] = set()
            for reference in level:
                if reference not in self._extents:
                    self._extents[reference] = _measure(self.lookup(reference))
                values += self._extents[reference].values
                if values > _MAX_RESOLVED_VALUES:
                    return depth
                next_level |= self._extents[reference].references
            level = next_level - seen
        return limits.MAX_REFERENCE_DEPTH


def _measure(part: Any) -> _Extent:
    values = 0
    references = set()
    pending = [part]
    while pending:
        value = pending.pop()
        values += 1
        if isinstance(value, dict):
            references.add(reference_of(value))
            pending.extend(value.values())
        elif isinstance(value, list):
            pending.extend(value)
    return _Extent(values, references - {""})


def reference_of(value: Any) -> str:
    reference = value.get("$ref") if isinstance(value, dict) else None
    return reference if isinstance(reference, str) else ""


def pointer_steps(reference: str) -> list[str]:
    """Returns the keys that a JSON pointer names."""
    steps = unquote(reference).split("/")[1:]
    return [step.replace("~1", "/").replace("~0", "~") for step in steps]


def without_reference(members: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in members.items() if key != "$ref"}
