"""When each source was last checked.

That changes on every run, so it cannot be in the state, or a quiet run would write objects. Each distinct piece of
work instead has one note in the commit log, with the time and short hashes of its sources' names. It holds no
fingerprint: losing a note only makes the next run fetch more.
"""

from collections.abc import Iterable, Iterator, Sequence

from deltasync.identity.ids import content_hash
from deltasync.storage.ports import Item, Store, Write, scan

CHECK = "check#"
TAG_CHARS = 12
NAMES_PER_NOTE = 20_000


def note_check(
    work: str, names: Sequence[str], started_ms: int, covered_ms: int | None
) -> list[Write]:
    """Return the writes that record a check of these sources.

    `covered_ms` is the start of the last run of this work that came to every listed page.
    """
    slices = [
        names[start : start + NAMES_PER_NOTE] for start in range(0, len(names), NAMES_PER_NOTE)
    ]
    times = {"started_ms": started_ms, "covered_ms": covered_ms}
    return [
        Write(f"{CHECK}{work}#{n}", {"tags": "".join(map(_tag, part)), **times})
        for n, part in enumerate(slices)
    ]


def last_check(store: Store, stream: str, work: str) -> Item:
    return store.log.get(stream, f"{CHECK}{work}#0") or {}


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
    tags = note["tags"]
    return [tags[start : start + TAG_CHARS] for start in range(0, len(tags), TAG_CHARS)]


def _tag(name: str) -> str:
    return content_hash(name)[:TAG_CHARS]
