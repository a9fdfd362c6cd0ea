"""Telling a page that is only read in another way from one that changed in its source."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from deltasync.errors import SourceError
from deltasync.extract import ReadOptions
from deltasync.identity.ids import fingerprint
from deltasync.log.rows import stored_rows
from deltasync.log.state import DocumentState, PageSeen, State
from deltasync.sync.stage.extraction import ExtractedPage

CHUNKS_HASH_CHARS = 16

Passage = tuple[Sequence[str], str]  # a chunk's headings and text


@dataclass(frozen=True)
class NewReading:
    """A known page as it was just read, and the means to look at it again."""

    seen: PageSeen
    page: ExtractedPage
    former_options: ReadOptions | None  # its owner's in the last run, if they were others
    only_rules_differ: bool  # it was last read with these options, by an earlier release
    former_chunks: Callable[[], list[Passage]]
    extract_with: Callable[[ReadOptions], ExtractedPage]
    fetch_body_hash: Callable[[], str]


def is_reread(old: DocumentState, new: NewReading) -> bool:
    """Tell whether a page's chunks differ only because the rules or the options do. In doubt, they do not."""
    if new.seen["reading"] == old.seen["reading"]:
        return False
    if new.seen["body"] == old.seen["body"]:
        return True
    # Many pages have a nonce or a time in their markup, so other bytes prove no change.
    if old.deferred_reread:
        return old.deferred_reread == chunks_hash(new.page.identities)
    try:
        if new.former_options:
            return set(new.extract_with(new.former_options).identities) == old.places().keys()
        # The former rules cannot be run, but what they gave is in the log.
        passages = [(headings, text) for headings, _, text in new.page.chunks]
        if _wording(passages) == _wording(new.former_chunks()):
            return True
        # Validators can lie, so they count only in an upgrade, and if a nonce explains the other bytes.
        if not new.only_rules_differ or not _same_validators(old.seen, new.seen):
            return False
        return new.fetch_body_hash() != new.seen["body"]
    except SourceError:
        return False


def chunks_hash(identities: Iterable[Sequence[str]]) -> str:
    """Hash the section paths and content hashes of a page's chunks."""
    return fingerprint([list(identity) for identity in identities])[:CHUNKS_HASH_CHARS]


def stored_passages(state: State, document: DocumentState) -> list[Passage]:
    """Read a page's chunks from the log, in the page's order."""
    places = [place for _, _, place in document.chunks]
    rows = dict(stored_rows(state, places))
    return [(rows[place]["headings"], rows[place]["text"]) for place in places]


def _wording(passages: Iterable[Passage]) -> str:
    """Return what a page says, however it is cut into chunks and spaced."""
    pieces: list[str] = []
    section: list[str] = []
    for headings, text in passages:
        if list(headings) != section:
            section = list(headings)
            pieces += section
        pieces.append(text)
    return "".join("".join(pieces).split())


def _same_validators(old: PageSeen, new: PageSeen) -> bool:
    before = (old.get("etag"), old.get("last_modified"))
    after = (new.get("etag"), new.get("last_modified"))
    return any(before) and before == after
