"""Records in canonical form, each under its key."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from deltasync.errors import SourceError
from deltasync.identity import canonical
from deltasync.model.records import GROUP_FIELD, Records
from deltasync.records.bad_rows import BadRow, LocatedRow, SkippedRows
from deltasync.records.canonical import canonical_text, parse_record
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.errors import malformed
from deltasync.records.keys import key_of, valid_keys
from deltasync.records.normalize import Normalizer
from deltasync.records.record import LocatedRecord, Record

# A record's place, its key, its watched fields as canonical JSON, and the whole record
# (None if every field is watched). It is a plain tuple for speed: a file can have millions.
Entry = tuple[str, str, str, Record | None]


class _GroupMember(NamedTuple):
    watched_text: str
    whole_text: str  # empty if every field is watched


def entries(
    rows: Iterable[LocatedRow],
    options: Records,
    memory: ColumnMemory,
    skipped: SkippedRows | None = None,
) -> Iterator[Entry]:
    """Normalize and key each record, and group those with one key if the options ask for it.

    The rows that are not records are added to `skipped`.
    """
    skipped = skipped or SkippedRows()
    records = skipped.records_in(rows)
    first = next(records, None)
    if first is None:
        return iter(())
    options = memory.respell(options)  # The header is known only once a record has been read.
    normalizer = Normalizer(options, memory.lists)
    ungrouped = _entry_per_record(chain([first], records), options, normalizer, skipped)
    if options.duplicates == "group":
        return _entry_per_key(ungrouped, options, skipped)
    return ungrouped


def whole_text(entry: Entry) -> str | None:
    """Return the whole record as canonical JSON, or None if that equals its watched text."""
    place, _, watched_text, whole = entry
    if whole is None:
        return None
    try:
        text = canonical_text(whole)
    except ValueError as error:
        raise _no_canonical_form(place, error) from None
    return None if text == watched_text else text


def _entry_per_record(
    records: Iterable[LocatedRecord], options: Records, normalizer: Normalizer, skipped: SkippedRows
) -> Iterator[Entry]:
    key_fields = options.key
    reshapes = normalizer.reshapes
    selects = normalizer.selects
    for place, record in records:
        try:
            whole = normalizer.whole(record) if reshapes else record
            key = key_of(whole, key_fields, place)
            text = canonical_text(normalizer.watched(whole) if selects else whole)
        except (ValueError, RecursionError) as error:
            raise _no_canonical_form(place, error) from None
        except SourceError as error:
            if options.bad_rows == "fail":
                raise
            skipped.add(BadRow(error.message))  # Its key is one of `nulls`, for example.
            continue
        yield place, key, text, whole if selects else None
    skipped.keys.update(valid_keys(map(normalizer.whole, skipped.possible_keys), key_fields))


def _entry_per_key(
    ungrouped: Iterable[Entry], options: Records, skipped: SkippedRows
) -> Iterator[Entry]:
    """Make a group for every key, even of one record, so that a second does not change its shape."""
    groups: defaultdict[str, list[_GroupMember]] = defaultdict(list)
    for entry in ungrouped:
        _, key, text, _ = entry
        groups[key].append(_GroupMember(text, whole_text(entry) or ""))
    for key, members in groups.items():
        if key in skipped.keys:  # The group may lack a row, which would read as a change.
            continue
        members.sort()
        place = f"the group {key}"
        key_fields = dict(zip(options.key, canonical.loads(key), strict=True))
        watched = [parse_record(member.watched_text) for member in members]
        whole = [parse_record(member.whole_text or member.watched_text) for member in members]
        try:
            text = canonical_text(key_fields | {GROUP_FIELD: watched})
        except ValueError as error:
            raise _no_canonical_form(place, error) from None
        yield place, key, text, key_fields | {GROUP_FIELD: whole}


def _no_canonical_form(place: str, error: Exception) -> SourceError:
    cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
    return malformed(f"{place} cannot be kept: {cause}")
