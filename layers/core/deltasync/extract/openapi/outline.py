"""Writes any part of a description as a nested list, with its local references resolved.

Every key is written, known or not, so no edit goes unseen. Keys are sorted.
"""

from typing import Any

from deltasync.extract import limits
from deltasync.extract.blocks import MAX_INDENT_CHARS, MarkdownBuilder, collapse
from deltasync.extract.openapi.references import (
    References,
    pointer_steps,
    reference_of,
    without_reference,
)
from deltasync.identity.canonical import dumps

_PROSE_KEYS = ("summary", "description")
_FIRST_KEYS = ("type", "format", "in", "required", "parameters", "requestBody", "responses")
_DATA_KEYS = ("example", "default", "const", "enum", "value", "security")
_SET_KEYS = ("required", "tags", "type", "consumes", "produces", "schemes")
# Their keys are names that the author chose, and may be "description" or "default".
_NAMED_MEMBERS = (
    "properties",
    "responses",
    "headers",
    "content",
    "examples",
    "variables",
    "scopes",
)
# Lists are indented no further, so a deeper item is labelled with its path from this depth.
_LAST_INDENTED_DEPTH = MAX_INDENT_CHARS // len("- ") - 1


class Outliner:
    """Writes the values of one description, within one bound on their number and size."""

    def __init__(self, references: References, out: MarkdownBuilder) -> None:
        self._references = references
        self._out = out
        self._values = 0
        self._chars = 0
        self._open: list[str] = []  # the references that are being written, outermost first
        self._written: set[str] = set()  # in this section
        self._max_depth = 0
        self._labels: list[str] = []  # of the open list items, outermost first

    def write_members(self, members: dict[str, Any], max_depth: int) -> None:
        """Writes the body of a section, resolving references `max_depth` deep."""
        self._written.clear()
        self._max_depth = max_depth
        for key in _ordered(members):
            self._write(key, members[key], key, depth=0)

    def charge(self, chars: int) -> None:
        """Counts one value against the limits."""
        self._values += 1
        self._chars += chars
        if self._values > limits.MAX_OPENAPI_VALUES:
            raise limits.too_large(limits.MAX_OPENAPI_VALUES, "values")
        if self._chars > limits.MAX_TEXT_BYTES:
            raise limits.too_large(limits.MAX_TEXT_BYTES, "characters")

    def _write(self, label: str, value: Any, key: str, depth: int) -> None:
        """Writes a list item. `key` is the keyword that holds the value, or "" under a name."""
        if depth > limits.MAX_JSON_DEPTH:
            raise limits.too_deep(limits.MAX_JSON_DEPTH)
        self._out.enter_item([None])
        self._labels.append(label or "item")
        if depth > _LAST_INDENTED_DEPTH:
            label = ".".join(self._labels[_LAST_INDENTED_DEPTH:])
        if _is_inline(key, value):
            self._line(f"{label}: {self._inline(key, value)}")
        elif isinstance(value, list):
            self._line(f"{label}:")
            for item in value:
                self._write("", item, "", depth + 1)
        else:
            self._write_object(label, value, key in _NAMED_MEMBERS, depth)
        self._labels.pop()
        self._out.leave()

    def _write_object(self, label: str, value: dict[str, Any], has_names: bool, depth: int) -> None:
        outer_count = len(self._open)
        facts, value = self._resolve(value)
        prose = []
        nested = []
        for key in sorted(value) if has_names else _ordered(value):
            member = value[key]
            if has_names or not _is_inline(key, member):
                nested.append(key)
            elif key in _PROSE_KEYS:
                prose.append(self._inline(key, member))
            else:
                facts.append(f"{key}: {self._inline(key, member)}")
        head = f"{label} ({', '.join(facts)})" if facts else label
        self._line(f"{head}: {' '.join(prose)}" if prose or nested else head)
        for key in nested:
            self._write(key, value[key], "" if has_names else key, depth + 1)
        del self._open[outer_count:]

    def _resolve(self, value: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
        """Returns the names of the references that the object stands for, and its members."""
        names = []
        while reference := reference_of(value):
            target = self._references.lookup(reference)
            value = without_reference(value)
            if target is None:
                names.append(f"see {reference}")
            elif reference in self._written:
                names.append(f"{pointer_steps(reference)[-1]}, as above")
            elif len(self._open) >= self._max_depth or not isinstance(target, dict):
                names.append(f"see {pointer_steps(reference)[-1]}")
                self._references.deferred.add(reference)
            else:
                names.append(pointer_steps(reference)[-1])
                self._open.append(reference)
                self._written.add(reference)
                self._references.resolved.add(reference)
                value = target | value
        return names, value

    def _inline(self, key: str, value: Any) -> str:
        self._charge_all(value)
        if isinstance(value, str):
            return collapse(value) or '""'
        if key in _SET_KEYS and isinstance(value, list):
            value = sorted(value, key=dumps)
        return dumps(value)

    def _charge_all(self, value: Any) -> None:
        """Counts a value before it is spelled out: YAML aliases can repeat a long text cheaply."""
        self.charge(len(value) if isinstance(value, str) else 0)
        if isinstance(value, dict):
            value = [*value, *value.values()]
        if isinstance(value, list):
            for item in value:
                self._charge_all(item)

    def _line(self, text: str) -> None:
        self.charge(len(text))
        self._out.paragraph(text.lstrip(": ").rstrip() or "item")


def _is_inline(key: str, value: Any) -> bool:
    """Whether the value is written in its parent's line. Sample data is never resolved."""
    if key in _DATA_KEYS or not value:
        return True
    if isinstance(value, list):
        return not any(isinstance(item, dict | list) for item in value)
    return not isinstance(value, dict)


def _ordered(members: dict[str, Any]) -> list[str]:
    first = [key for key in _FIRST_KEYS if key in members]
    return first + sorted(members.keys() - first)
