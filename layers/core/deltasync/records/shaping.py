"""From a record as it was read to the record as it is kept, and to the part of it that counts."""

from collections.abc import Iterable
from typing import Any

from deltasync.identity import canonical
from deltasync.model.records import Records
from deltasync.records.basics import Record, ancestors

_NOTHING: Any = object()


class Shaper:
    """A dotted path passes through arrays: `a.b` is the field `b` of `a`, or of each item of `a`."""

    def __init__(self, options: Records, lists: Iterable[str] = ()) -> None:
        self._nulls, self._split = frozenset(null.strip() for null in options.nulls), options.split
        self._lists = {*options.lists, *lists}
        self._unordered = {*options.unordered, *(join.into for join in options.join)}
        reshaped = {*self._split, *self._lists, *self._unordered}
        self._reshaped = reshaped.union(ancestors(*reshaped))
        self._by_default = not options.watch
        self._counts = dict.fromkeys(options.ignore, False)
        self._counts |= dict.fromkeys([*options.watch, *options.key, *options.status], True)
        self._divided = set(ancestors(*self._counts))
        self.reshapes, self.selects = (
            bool(reshaped or self._nulls),
            bool(options.watch or options.ignore),
        )

    def whole(self, record: Record) -> Record:
        shaped: Record = self._reshape(self._nulled(record) if self._nulls else record, "")
        return shaped

    def watched(self, whole: Record) -> Record:
        """Sorted again, since a field that does not count must not decide the order of those that do."""
        selected: Record = self._reshape(self._select(whole, "", self._by_default), "")
        return selected

    def _nulled(self, value: Any) -> Any:
        if isinstance(value, str):
            return None if value.strip() in self._nulls else value
        if isinstance(value, dict):
            return {name: self._nulled(item) for name, item in value.items()}
        return list(map(self._nulled, value)) if isinstance(value, list) else value

    def _reshape(self, value: Any, prefix: str) -> Any:
        if isinstance(value, list):
            return [self._reshape(item, prefix) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            n: self._field(item, prefix + n) if prefix + n in self._reshaped else item
            for n, item in value.items()
        }

    def _field(self, value: Any, path: str) -> Any:
        if path in self._split and isinstance(value, str):
            value = [item for piece in value.split(self._split[path]) if (item := piece.strip())]
        elif (path in self._lists or path in self._split) and not isinstance(value, list):
            value = [] if value is None else [value]
        value = self._reshape(value, f"{path}.")
        if path not in self._unordered:
            return value
        # Naming an object, such as XML's <programList>, stands for the arrays directly in it.
        return (
            {name: _sorted(item) for name, item in value.items()}
            if isinstance(value, dict)
            else _sorted(value)
        )

    def _select(self, value: Any, prefix: str, counts: bool) -> Any:
        """The longest path that reaches a field decides. An object that is left with nothing is left out."""
        if isinstance(value, list):
            items = (self._select(item, prefix, counts) for item in value)
            kept = [item for item in items if item is not _NOTHING and (counts or item != {})]
            return kept if kept or counts else _NOTHING
        if not isinstance(value, dict):
            return value if counts else _NOTHING
        fields = {}
        for name, item in value.items():
            own = self._counts.get(path := prefix + name, counts)
            if path in self._divided:
                if (item := self._select(item, f"{path}.", own)) is not _NOTHING and item != {}:
                    fields[name] = item
            elif own:
                fields[name] = item
        return fields


def _sorted(value: Any) -> Any:
    return sorted(value, key=canonical.dumps) if isinstance(value, list) else value
