"""From a record as it was read to the record as it is stored, and to its watched fields."""

from collections.abc import Iterable
from typing import Any

from deltasync.identity import canonical
from deltasync.model.records import Records
from deltasync.records.paths import ancestors
from deltasync.records.record import Record

_OMITTED: Any = object()


class Normalizer:
    """Applies `nulls`, `split`, `lists`, `unordered`, `watch` and `ignore` to records.

    A dotted path passes through arrays: `a.b` is the field `b` of `a`, or of each item of `a`.
    """

    def __init__(self, options: Records, learned_lists: Iterable[str] = ()) -> None:
        self._nulls = frozenset(null.strip() for null in options.nulls)
        self._separators = options.split
        self._lists = {*options.lists, *learned_lists, *options.split}
        self._unordered = {*options.unordered, *(join.into for join in options.join)}
        reshaped = self._lists | self._unordered
        self._reshaped = reshaped.union(ancestors(*reshaped))

        self._watched_by_default = not options.watch
        self._is_watched = dict.fromkeys(options.ignore, False)
        self._is_watched |= dict.fromkeys([*options.watch, *options.key, *options.status], True)
        self._partly_watched = set(ancestors(*self._is_watched))

        # These tell a caller when it can skip `whole` and `watched`.
        self.reshapes = bool(reshaped or self._nulls)
        self.selects = bool(options.watch or options.ignore)

    def whole(self, record: Record) -> Record:
        """Return the record as it is stored."""
        if self._nulls:
            record = self._with_nulls(record)
        whole: Record = self._reshape(record, "")
        return whole

    def watched(self, whole: Record) -> Record:
        """Return the fields of a stored record that count as content."""
        selected = self._select(whole, "", self._watched_by_default)
        # Sort again, or an ignored field would decide the order of the watched ones.
        watched: Record = self._reshape(selected, "")
        return watched

    def _with_nulls(self, value: Any) -> Any:
        if isinstance(value, str):
            return None if value.strip() in self._nulls else value
        if isinstance(value, dict):
            return {name: self._with_nulls(item) for name, item in value.items()}
        if isinstance(value, list):
            return list(map(self._with_nulls, value))
        return value

    def _reshape(self, value: Any, prefix: str) -> Any:
        if isinstance(value, list):
            return [self._reshape(item, prefix) for item in value]
        if not isinstance(value, dict):
            return value
        fields = dict(value)
        for name, item in value.items():
            path = prefix + name
            if path in self._reshaped:
                fields[name] = self._reshape_field(item, path)
        return fields

    def _reshape_field(self, value: Any, path: str) -> Any:
        if path in self._separators and isinstance(value, str):
            pieces = map(str.strip, value.split(self._separators[path]))
            value = list(filter(None, pieces))
        elif path in self._lists and not isinstance(value, list):
            value = [] if value is None else [value]
        value = self._reshape(value, f"{path}.")
        if path not in self._unordered:
            return value
        if isinstance(value, dict):
            # Naming an object, such as XML's <programList>, stands for the arrays directly in it.
            return {name: _sorted_if_array(item) for name, item in value.items()}
        return _sorted_if_array(value)

    def _select(self, value: Any, prefix: str, is_watched: bool) -> Any:
        """Return the watched part of a value. The longest path that reaches a field decides."""
        if isinstance(value, list):
            return self._select_items(value, prefix, is_watched)
        if not isinstance(value, dict):
            return value if is_watched else _OMITTED
        fields = {}
        for name, item in value.items():
            path = prefix + name
            field_is_watched = self._is_watched.get(path, is_watched)
            if path in self._partly_watched:
                part = self._select(item, f"{path}.", field_is_watched)
                if part is not _OMITTED and part != {}:
                    fields[name] = part
            elif field_is_watched:
                fields[name] = item
        return fields

    def _select_items(self, items: list[Any], prefix: str, is_watched: bool) -> Any:
        parts = [self._select(item, prefix, is_watched) for item in items]
        if is_watched:
            return parts
        parts = [part for part in parts if part is not _OMITTED and part != {}]
        return parts or _OMITTED


def _sorted_if_array(value: Any) -> Any:
    return sorted(value, key=canonical.dumps) if isinstance(value, list) else value
