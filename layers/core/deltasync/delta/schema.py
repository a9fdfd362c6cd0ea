"""Tells fields that a whole list renamed, added or dropped from changes to single records."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Set
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any, Self

from deltasync.delta.comparison import Comparison

Field = tuple[str, ...]  # the names that lead to it, through any arrays
Versions = tuple[dict[str, Any], dict[str, Any]]  # of one record: before and after

MAX_NAMED_FIELDS = 10
_BLANKS: tuple[Any, ...] = (None, "", [], {})


def fields_of(value: Any, parent: Field = ()) -> set[Field]:
    """Return the fields that a value has, at any depth."""
    fields: set[Field] = set()
    if isinstance(value, list):
        for item in value:
            fields |= fields_of(item, parent)
    elif isinstance(value, dict):
        for name, item in value.items():
            own = (*parent, name)
            fields.add(own)
            if isinstance(item, (dict, list)):
                fields |= fields_of(item, own)
    return fields


@dataclass(frozen=True)
class SchemaChange:
    """How the fields of a whole list changed. It is false if they did not."""

    renamed: dict[Field, Field] = field(default_factory=dict)
    dropped: frozenset[Field] = frozenset()
    added: frozenset[Field] = frozenset()
    # The dropped fields that may live on under a new name, though their values do not prove it.
    replaced: frozenset[Field] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.renamed or self.dropped or self.added)

    def __or__(self, other: Self) -> "SchemaChange":
        return SchemaChange(
            self.renamed | other.renamed,
            self.dropped | other.dropped,
            self.added | other.added,
            self.replaced | other.replaced,
        )

    @property
    def gone(self) -> Set[Field]:
        return self.dropped.union(self.renamed)

    @property
    def came(self) -> Set[Field]:
        return self.added.union(self.renamed.values())

    def apply(self, before: dict[str, Any], after: dict[str, Any]) -> None:
        """Give the old version of a record the new one's fields.

        A value in an added or a replaced field is left to differ, since it may be a real change.
        """
        for old, new in self.renamed.items():
            for holder in _holders(before, old):
                if old[-1] in holder:
                    holder[new[-1]] = holder.pop(old[-1])
        for dropped in self.dropped:
            for holder in _holders(before, dropped):
                if dropped not in self.replaced or holder.get(dropped[-1]) in _BLANKS:
                    holder.pop(dropped[-1], None)
        for added in self.added:
            blanks = [value for value in _values(after, added) if value in _BLANKS]
            for holder in _holders(before, added) if blanks else ():
                holder.setdefault(added[-1], blanks[0])

    def describe(self) -> str:
        parts = [f"{_name(old)} was renamed to {_name(new)}" for old, new in self.renamed.items()]
        parts += [f"{_name(each)} was dropped" for each in sorted(self.dropped)]
        parts += [f"{_name(each)} was added" for each in sorted(self.added)]
        if len(parts) > MAX_NAMED_FIELDS:
            parts[MAX_NAMED_FIELDS:] = [f"and {len(parts) - MAX_NAMED_FIELDS:,} more"]
        return ", ".join(parts)


class SchemaSurvey:
    """What the changed records of a list show of its fields.

    `columns` are the names in the list's headers, old and new. `size` counts the records that it kept.
    """

    def __init__(
        self,
        changed: Iterable[Versions],
        columns: Collection[str],
        size: int,
        comparison: Comparison,
    ) -> None:
        self._columns = columns
        self._size = size
        self._comparison = comparison
        self._old: Counter[Field] = Counter()  # how many records have each field
        self._new: Counter[Field] = Counter()
        for before, after in changed:
            self._old.update(fields_of(before))
            self._new.update(fields_of(after))
        self._gone = _only_in(self._old, self._new)
        self._came = _only_in(self._new, self._old)
        self._filled: Counter[Field] = Counter()  # how many have a value in each of those
        # How many records had a value in a field that went, and have it in one that came.
        self._kept: Counter[tuple[Field, Field]] = Counter()
        self._first_kept: dict[tuple[Field, Field], str] = {}
        self._varied: set[tuple[Field, Field]] = set()  # the pairs that kept several values

    def trace_values(self, changed: Iterable[Versions]) -> None:
        """Note which of the fields that came have the values of those that went."""
        if not self._gone or not self._came:
            return
        for before, after in changed:
            heirs = defaultdict(list)
            for new, text in self._texts(after, self._came):
                self._filled[new] += 1
                heirs[new[:-1], text].append(new)
            for old, text in self._texts(before, self._gone):
                self._filled[old] += 1
                for new in heirs[old[:-1], text]:
                    self._kept[old, new] += 1
                    if self._first_kept.setdefault((old, new), text) != text:
                        self._varied.add((old, new))

    def has_now(self, fields: Set[Field]) -> bool:
        """Tell whether the new version of any record has any of these fields."""
        return not fields.isdisjoint(self._new)

    def change(self, ruled_out: Set[Field]) -> SchemaChange:
        """Return the change of schema, leaving out some fields, such as those that other records have."""
        gone = self._gone - ruled_out
        came = self._came - ruled_out
        renamed = {}
        for old, new in sorted(self._kept, key=self._likelihood, reverse=True):
            if old in gone and new in came and self._is_rename(old, new):
                renamed[old] = new
                gone.remove(old)
                came.remove(new)
        dropped = frozenset(each for each in gone if self._is_list_wide(each, self._old))
        added = frozenset(each for each in came if self._is_list_wide(each, self._new))
        replaced = frozenset(old for old in dropped if self._may_live_on(old, came))
        return SchemaChange(renamed, dropped, added, replaced)

    def _is_list_wide(self, name: Field, holders: Counter[Field]) -> bool:
        """A field that few records have, such as `suspended`, says something of those by coming or going."""
        return name[-1] in self._columns or holders[name] > max(1, self._size // 2)

    def _is_rename(self, old: Field, new: Field) -> bool:
        keeps_most_values = 2 * self._kept[old, new] > self._filled[old]
        is_no_chance = (old, new) in self._varied or self._is_list_wide(old, self._old)
        return keeps_most_values and is_no_chance

    def _may_live_on(self, old: Field, came: Set[Field]) -> bool:
        """Tell whether a field that came could be the old one, without most records losing their value."""
        losses = (self._filled[old] - self._filled[new] for new in came)
        return any(lost <= self._size // 2 for lost in losses)

    def _likelihood(self, pair: tuple[Field, Field]) -> tuple[int, float, tuple[Field, Field]]:
        old, new = pair
        return self._kept[pair], SequenceMatcher(None, old[-1], new[-1]).ratio(), pair

    def _texts(self, record: dict[str, Any], fields: Set[Field]) -> Iterator[tuple[Field, str]]:
        """Yield those of the fields that have a value, each with its values as they are compared."""
        for each in fields:
            values = [value for value in _values(record, each) if value not in _BLANKS]
            if values:
                yield each, ",".join(sorted(map(self._comparison.text, values)))


def _only_in(fields: Collection[Field], others: Collection[Field]) -> set[Field]:
    """Return the fields that the others lack, though they have the object that holds them."""
    objects = {each[:-1] for each in others}
    return {each for each in fields if each not in others and each[:-1] in objects}


def _holders(value: Any, wanted: Field) -> Iterator[dict[str, Any]]:
    """Yield the objects in a value that have a field, or would have it."""
    if isinstance(value, list):
        for item in value:
            yield from _holders(item, wanted)
    elif isinstance(value, dict) and len(wanted) == 1:
        yield value
    elif isinstance(value, dict):
        yield from _holders(value.get(wanted[0]), wanted[1:])


def _values(record: dict[str, Any], wanted: Field) -> list[Any]:
    return [holder[wanted[-1]] for holder in _holders(record, wanted) if wanted[-1] in holder]


def _name(each: Field) -> str:
    return repr(".".join(each)[:80])
