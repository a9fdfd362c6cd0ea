"""Decides whether two values of a record say the same."""

import unicodedata
from dataclasses import dataclass
from typing import Any, Self

from deltasync.identity import canonical
from deltasync.model.records import GROUP_FIELD, Records


def plain_text(text: str) -> str:
    """Return a text in Unicode's composed form, trimmed, with one space for each run of white space."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


@dataclass(frozen=True)
class Comparison:
    """What is disregarded when values are compared. Records themselves are stored as they were read.

    A path is that of the value in its record, and passes through arrays.
    """

    ignores_spelling: bool = False  # white space and Unicode normal form
    ignores_empty: bool = False  # an empty element against a missing one
    unordered: frozenset[str] = frozenset()

    @classmethod
    def of(cls, options: Records, is_xml: bool) -> Self:
        unordered = {*options.unordered, *(join.into for join in options.join)}
        if options.duplicates == "group":
            unordered = {GROUP_FIELD, *(f"{GROUP_FIELD}.{path}" for path in unordered)}
        return cls(not options.exact, is_xml and not options.exact, frozenset(unordered))

    def same(self, old: Any, new: Any, path: str = "") -> bool:
        old = self.plain(old, path)
        new = self.plain(new, path)
        if old != new:
            return False
        # Python's own equality takes true for 1.
        return type(old) is str or canonical.dumps(old) == canonical.dumps(new)

    def is_missing(self, value: Any) -> bool:
        """Tell whether a field with this value says no more than its absence would."""
        return self.ignores_empty and self.plain(value) is None

    def text(self, value: Any, path: str = "") -> str:
        """Return JSON that is equal for values that say the same."""
        return canonical.dumps(self.plain(value, path))

    def plain(self, value: Any, path: str = "") -> Any:
        """Return a value without what is disregarded."""
        if isinstance(value, str):
            text = plain_text(value) if self.ignores_spelling else value
            return None if self.ignores_empty and not text else text
        if isinstance(value, dict):
            return self._plain_object(value, path, sorts_arrays=path in self.unordered)
        if isinstance(value, list):
            return self._plain_array(value, path, is_sorted=path in self.unordered)
        return value

    def _plain_object(self, value: dict[str, Any], path: str, sorts_arrays: bool) -> Any:
        prefix = f"{path}." if path else ""
        fields = {}
        for name, item in value.items():
            if sorts_arrays and isinstance(item, list):
                fields[name] = self._plain_array(item, prefix + name, is_sorted=True)
            else:
                fields[name] = self.plain(item, prefix + name)
        if not self.ignores_empty:
            return fields
        filled = {name: item for name, item in fields.items() if item is not None}
        if filled.keys() == {"#text"}:  # It is an object only for the sake of what is empty.
            return filled["#text"]
        return filled or None

    def _plain_array(self, value: list[Any], path: str, is_sorted: bool) -> Any:
        items = [
            self._plain_object(item, path, sorts_arrays=False)
            if isinstance(item, dict)
            else self.plain(item, path)
            for item in value
        ]
        if is_sorted:
            items.sort(key=canonical.dumps)  # again, since spelling had decided the order
        if not self.ignores_empty:
            return items
        items = [item for item in items if item is not None]
        # An element may be an array only because an empty one stands beside it.
        return items[0] if len(items) == 1 else items or None


EXACT = Comparison()
