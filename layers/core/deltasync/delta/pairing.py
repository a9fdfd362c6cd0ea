"""Decides which arriving chunk takes the place of which leaving one."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

_REPEAT = re.compile(r" #\d+$")
_NUMBERING = re.compile(r"\d+")

_Identity = tuple[str, str]  # a chunk's section path and content hash


@dataclass(slots=True, eq=False)
class ChangedChunk:
    """A chunk that is in only one of a document's two versions."""

    url: str
    path: str
    digest: str
    position: int  # among its version's chunks
    gap: int  # the old position of the last unchanged chunk before it
    partner: "ChangedChunk | None" = None

    @property
    def section(self) -> str:
        return section_of(self.path)

    @property
    def event(self) -> str:
        """The event that this chunk makes, if it is an arriving one."""
        if self.partner is None:
            return "NEW"
        return "MOVED" if self.partner.digest == self.digest else "UPDATED"


@dataclass(slots=True, eq=False)
class Diff:
    """The chunks that leave one document, and those that arrive in it.

    Each chunk of `before` and `after` starts with its section path and its content hash.
    """

    url: str
    before: Sequence[Sequence[str]]
    after: Sequence[Sequence[str]]
    leaving: list[ChangedChunk] = field(init=False)
    arriving: list[ChangedChunk] = field(init=False)

    def __post_init__(self) -> None:
        old = _identities(self.before)
        new = _identities(self.after)
        old_positions = {identity: position for position, identity in enumerate(old)}
        unchanged = {key: old_positions[key] for key in new if key in old_positions}
        self.leaving = self._changed(old, unchanged)
        self.arriving = self._changed(new, unchanged)

    @property
    def billed(self) -> int:
        """How many arriving chunks are paid for. A move is free."""
        return sum(chunk.event != "MOVED" for chunk in self.arriving)

    def _changed(
        self, identities: list[_Identity], unchanged: dict[_Identity, int]
    ) -> list[ChangedChunk]:
        """Returns the chunks of one version that are not in `unchanged`."""
        changed = []
        gap = -1
        for position, (path, digest) in enumerate(identities):
            if (path, digest) in unchanged:
                gap = unchanged[path, digest]
            else:
                changed.append(ChangedChunk(self.url, path, digest, position, gap))
        return changed


def section_of(path: str) -> str:
    """Returns a section path without the number that tells exact repeats apart."""
    return _REPEAT.sub("", path)


def pair(diffs: Sequence[Diff]) -> None:
    """Sets each changed chunk's partner anew: renumberings, then updates, then moves.

    Moves are paired within a page first, then within sections of one name, then anywhere.
    """
    leaving = [chunk for diff in diffs for chunk in diff.leaving]
    arriving = [chunk for diff in diffs for chunk in diff.arriving]
    for chunk in leaving + arriving:
        chunk.partner = None
    if not leaving or not arriving:
        return
    movable = {chunk.digest for chunk in leaving} & {chunk.digest for chunk in arriving}
    for diff in diffs:
        if diff.leaving and diff.arriving:
            _pair_renumbered(diff)
            _pair_updates(diff, movable)
    _match(leaving, arriving, lambda chunk: (chunk.digest, chunk.url))
    _match(leaving, arriving, lambda chunk: (chunk.digest, chunk.section))
    _match(leaving, arriving, lambda chunk: chunk.digest)


def linked(diffs: Sequence[Diff]) -> list[list[Diff]]:
    """Groups paired diffs that moves tie together, in the order of each group's first diff."""
    leader = {diff.url: diff.url for diff in diffs}

    def find(url: str) -> str:
        while leader[url] != url:
            leader[url] = leader[leader[url]]
            url = leader[url]
        return url

    for diff in diffs:
        for chunk in diff.arriving:
            if chunk.partner:
                leader[find(chunk.url)] = find(chunk.partner.url)
    groups = defaultdict(list)
    for diff in diffs:
        groups[find(diff.url)].append(diff)
    return list(groups.values())


def _identities(chunks: Sequence[Sequence[str]]) -> list[_Identity]:
    return [(path, digest) for path, digest, *_ in chunks]


def _sections(chunks: Sequence[Sequence[str]]) -> set[str]:
    return {section_of(path) for path, *_ in chunks}


def _unnumbered(section: str) -> str:
    return _NUMBERING.sub("", section)


def _pair_renumbered(diff: Diff) -> None:
    """Pairs chunks whose text is the same and whose section has only been renumbered.

    An inserted "Step 2" shifts the text of later steps to paths that exist already, which
    looks like updates. Two numbered sections that swap their text are true updates, so this
    applies only where a number has come or gone.
    """
    added_or_removed = _sections(diff.before) ^ _sections(diff.after)
    renumbered = set(map(_unnumbered, added_or_removed))
    shifted = [chunk for chunk in diff.arriving if _unnumbered(chunk.section) in renumbered]
    _match(diff.leaving, shifted, lambda chunk: (chunk.digest, _unnumbered(chunk.section)))


def _pair_updates(diff: Diff, movable: set[str]) -> None:
    """Pairs chunks within each section.

    Text that turns up elsewhere is the last to be taken for an update, since its move is free.
    """
    leaving = [chunk for chunk in diff.leaving if chunk.digest not in movable]
    arriving = [chunk for chunk in diff.arriving if chunk.digest not in movable]
    _match(leaving, arriving, lambda chunk: (chunk.section, chunk.gap))
    _match(leaving, arriving, lambda chunk: chunk.section)
    _match(diff.leaving, diff.arriving, lambda chunk: chunk.section)


def _match(
    leaving: Iterable[ChangedChunk],
    arriving: Iterable[ChangedChunk],
    key: Callable[[ChangedChunk], Hashable],
) -> None:
    """Makes partners, in order, of the unpaired chunks that have the same key."""
    waiting: defaultdict[Hashable, deque[ChangedChunk]] = defaultdict(deque)
    for chunk in leaving:
        if chunk.partner is None:
            waiting[key(chunk)].append(chunk)
    if not waiting:
        return
    for chunk in arriving:
        if chunk.partner is not None:
            continue
        queue = waiting.get(key(chunk))
        if queue:
            chunk.partner = queue.popleft()
            chunk.partner.partner = chunk
