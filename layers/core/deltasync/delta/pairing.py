"""Which arriving chunk takes the place of which leaving one."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

_REPEAT = re.compile(r" #\d+$")
_NUMBERING = re.compile(r"\d+")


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
        return _REPEAT.sub("", self.path)

    @property
    def event(self) -> str:
        """Of an arriving piece."""
        if self.partner is None:
            return "NEW"
        return "MOVED" if self.partner.digest == self.digest else "UPDATED"


@dataclass(slots=True, eq=False)
class Diff:
    """One document's change. A chunk is a sequence that starts with its section path and content hash."""

    url: str
    before: Sequence[Sequence[str]]
    after: Sequence[Sequence[str]]
    leaving: list[ChangedChunk] = field(init=False)
    arriving: list[ChangedChunk] = field(init=False)

    def __post_init__(self) -> None:
        old = {(chunk[0], chunk[1]): position for position, chunk in enumerate(self.before)}
        kept = {key: old[key] for chunk in self.after if (key := (chunk[0], chunk[1])) in old}
        self.leaving, self.arriving = (
            self._pieces(self.before, kept),
            self._pieces(self.after, kept),
        )

    @property
    def billed(self) -> int:
        return sum(piece.event != "MOVED" for piece in self.arriving)

    def _pieces(
        self, chunks: Sequence[Sequence[str]], kept: dict[tuple[str, str], int]
    ) -> list[ChangedChunk]:
        pieces, gap = [], -1
        for position, (path, digest, *_) in enumerate(chunks):
            if (path, digest) in kept:
                gap = kept[path, digest]
            else:
                pieces.append(ChangedChunk(self.url, path, digest, position, gap))
        return pieces


def pair(diffs: Sequence[Diff]) -> None:
    """Set each piece's partner anew: renumberings, then updates, then moves, the nearest first."""
    leaving = [piece for diff in diffs for piece in diff.leaving]
    arriving = [piece for diff in diffs for piece in diff.arriving]
    for piece in leaving + arriving:
        piece.partner = None
    if not leaving or not arriving:
        return
    movable = {piece.digest for piece in leaving} & {piece.digest for piece in arriving}
    for diff in diffs:
        if diff.leaving and diff.arriving:
            _pair_renumbered(diff)
            _pair_updates(diff, movable)
    _match(leaving, arriving, lambda piece: (piece.digest, piece.url))
    _match(leaving, arriving, lambda piece: (piece.digest, piece.section))
    _match(leaving, arriving, lambda piece: piece.digest)


def linked(diffs: Sequence[Diff]) -> list[list[Diff]]:
    """Paired diffs in groups that moves tie together, in the order of each group's first."""
    leader = {diff.url: diff.url for diff in diffs}

    def find(url: str) -> str:
        while leader[url] != url:
            leader[url] = leader[leader[url]]
            url = leader[url]
        return url

    for piece in (piece for diff in diffs for piece in diff.arriving):
        if piece.partner:
            leader[find(piece.url)] = find(piece.partner.url)
    groups = defaultdict(list)
    for diff in diffs:
        groups[find(diff.url)].append(diff)
    return list(groups.values())


def _pair_renumbered(diff: Diff) -> None:
    """An inserted "Step 2" shifts the text of the later steps to paths that exist already, which looks like updates.

    Two numbered sections that swap their text are true updates, so this applies only where the numbers differ.
    """
    old, new = (
        {_REPEAT.sub("", chunk[0]) for chunk in chunks} for chunks in (diff.before, diff.after)
    )
    families = {_NUMBERING.sub("", section) for section in old ^ new}
    shifted = [piece for piece in diff.arriving if _NUMBERING.sub("", piece.section) in families]
    _match(diff.leaving, shifted, lambda piece: (piece.digest, _NUMBERING.sub("", piece.section)))


def _pair_updates(diff: Diff, movable: set[str]) -> None:
    """Within a section, text that turns up elsewhere is the last to be taken for an update, since its move is free."""
    leaving, arriving = (
        [p for p in pieces if p.digest not in movable] for pieces in (diff.leaving, diff.arriving)
    )
    _match(leaving, arriving, lambda piece: (piece.section, piece.gap))
    _match(leaving, arriving, lambda piece: piece.section)
    _match(diff.leaving, diff.arriving, lambda piece: piece.section)


def _match(
    leaving: Iterable[ChangedChunk],
    arriving: Iterable[ChangedChunk],
    key: Callable[[ChangedChunk], Hashable],
) -> None:
    waiting: defaultdict[Hashable, deque[ChangedChunk]] = defaultdict(deque)
    for piece in leaving:
        if piece.partner is None:
            waiting[key(piece)].append(piece)
    for piece in arriving if waiting else ():
        if piece.partner is None and (queue := waiting.get(key(piece))):
            piece.partner = queue.popleft()
            piece.partner.partner = piece
