"""When each source was last checked.

That changes on every run, so it cannot be in the state, or a quiet run would write objects. Each distinct piece of
work instead has one note in the commit log, with the time and short hashes of its sources' names. It holds no
fingerprint: losing a note only makes the next run fetch more.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypedDict

from deltasync.identity.ids import content_hash
from deltasync.storage.ports import Item, Store, Write, scan

CHECK = "check#"
TAG_CHARS = 12
NAMES_PER_NOTE = 20_000


class Refetched(TypedDict):
    """How far some sources have been fetched with no condition."""

    until_ms: int  # every URL whose turn came before this time has had it,
    missed: list[str]  # but for those with these tags


def note_check(
    work: str, names: Sequence[str], started_ms: int, covered_ms: int | None, refetched: Refetched
) -> list[Write]:
    """Return the writes that record a check of these sources.

    `covered_ms` is the start of the last run of this work that came to every listed page.
    """
    slices = [
        names[start : start + NAMES_PER_NOTE] for start in range(0, len(names), NAMES_PER_NOTE)
    ]
    times = {"started_ms": started_ms, "covered_ms": covered_ms}
    turns: Item = {"refetched_ms": refetched["until_ms"], "missed": "".join(refetched["missed"])}
    return [
        Write(f"{CHECK}{work}#{n}", {"tags": "".join(map(_tag, part)), **times, **turns})
        for n, part in enumerate(slices)
    ]


def last_check(store: Store, stream: str, work: str) -> Item:
    return store.log.get(stream, f"{CHECK}{work}#0") or {}


def refetched_of(note: Item) -> Refetched:
    """Read a note's account of refetches. One that has none counts from its check."""
    until_ms = note["refetched_ms" if "refetched_ms" in note else "started_ms"]
    return Refetched(until_ms=until_ms, missed=_split_tags(note.get("missed", "")))


def latest_notes(store: Store, stream: str, names: Iterable[str]) -> list[Item] | None:
    """Return the notes of the last checks of these sources, or None if one of them is in no note."""
    wanted = set(map(_tag, names))
    notes = [note for _, note in scan(store, stream, CHECK)]
    latest = []
    for note in sorted(notes, key=lambda note: -note["started_ms"]):
        found = wanted.intersection(tags_of(note))
        if found:
            latest.append(note)
            wanted -= found
    return None if wanted else latest


def checked_ms(store: Store, stream: str, names: Iterable[str]) -> dict[str, int]:
    """Return the start of the last run that checked each of these sources."""
    by_tag = {_tag(name): name for name in names}
    times: dict[str, int] = {}
    for _, note in scan(store, stream, CHECK):
        for name in (by_tag[tag] for tag in tags_of(note) if tag in by_tag):
            times[name] = max(times.get(name, 0), note["started_ms"])
    return times


def shadowed_notes(store: Store, stream: str, before_ms: int) -> Iterator[Write]:
    """Yield a deletion for each old note whose sources are all in later notes."""
    covered: set[str] = set()
    for key, note in sorted(scan(store, stream, CHECK), key=lambda pair: -pair[1]["started_ms"]):
        if note["started_ms"] < before_ms and covered.issuperset(tags_of(note)):
            yield Write(key, require={"started_ms": note["started_ms"]}, delete=True)
        covered.update(tags_of(note))


def tags_of(note: Item) -> list[str]:
    return _split_tags(note["tags"])


def url_tag(url: str) -> str:
    """Return the short hash by which a note names a URL."""
    return _tag(url)


def _split_tags(tags: str) -> list[str]:
    return [tags[start : start + TAG_CHARS] for start in range(0, len(tags), TAG_CHARS)]


def _tag(name: str) -> str:
    return content_hash(name)[:TAG_CHARS]
