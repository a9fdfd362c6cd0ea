"""Records in canonical form, each under its key."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from deltasync.errors import SourceError
from deltasync.model.records import GROUP_FIELD, Records
from deltasync.records.basics import LocatedRecord, Record, malformed
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.keys import canonical_text, key_of
from deltasync.records.shaping import Shaper

# Place, section path and text; and the whole record, unless the text is all of it. Few are ever needed as JSON.
Entry = tuple[str, str, str, Record | None]


def entries(
    records: Iterable[LocatedRecord], options: Records, layout: ColumnMemory
) -> Iterator[Entry]:
    records = iter(records)
    if (first := next(records, None)) is None:
        return iter(())
    options = layout.respell(options)  # only now is the header known
    single = _single(chain([first], records), options, Shaper(options, layout.lists))
    return _grouped(single, options) if options.duplicates == "group" else single


def whole_text(entry: Entry) -> str | None:
    """The whole record as canonical JSON, where that is more than its text."""
    place, _, text, whole = entry
    try:
        return None if whole is None or (record := canonical_text(whole)) == text else record
    except ValueError as error:
        raise _unspellable(place, error) from None


def _single(records: Iterable[LocatedRecord], options: Records, shaper: Shaper) -> Iterator[Entry]:
    key, reshapes, selects = options.key, shaper.reshapes, shaper.selects
    for place, record in records:
        try:
            whole = shaper.whole(record) if reshapes else record
            path, text = (
                key_of(whole, key, place),
                canonical_text(shaper.watched(whole) if selects else whole),
            )
        except (ValueError, RecursionError) as error:
            raise _unspellable(place, error) from None
        yield place, path, text, whole if selects else None


def _grouped(single: Iterable[Entry], options: Records) -> Iterator[Entry]:
    """Every key gets a group, even of one, so that a second record does not change the shape of the first."""
    groups: defaultdict[str, list[tuple[str, str | None]]] = defaultdict(list)
    for entry in single:
        groups[entry[1]].append((entry[2], whole_text(entry)))
    for path, members in groups.items():
        members.sort(key=lambda member: (member[0], member[1] or ""))
        key, place = dict(zip(options.key, json.loads(path), strict=True)), f"the group {path}"
        watched = key | {GROUP_FIELD: [json.loads(text) for text, _ in members]}
        whole = key | {GROUP_FIELD: [json.loads(record or text) for text, record in members]}
        try:
            text = canonical_text(watched)
        except ValueError as error:
            raise _unspellable(place, error) from None
        yield place, path, text, whole


def _unspellable(place: str, error: Exception) -> SourceError:
    return malformed(
        f"{place} cannot be kept: {'it is nested too deeply' if type(error) is RecursionError else error}"
    )
