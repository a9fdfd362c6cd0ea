"""Writing the rows and state entries of the pages that were admitted."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import Any

import orjson

from deltasync.delta.pairing import ChangedChunk, Diff
from deltasync.identity.ids import chunk_id
from deltasync.log.append import Appender
from deltasync.log.state import DocumentState
from deltasync.sync.settle.evidence import Page
from deltasync.sync.settle.ledger import Ledger
from deltasync.sync.settle.pages import Pages

MAX_ALIASES = 64


class PageRows:
    def __init__(self, ledger: Ledger, pages: Pages, out: Appender) -> None:
        self._ledger, self._pages, self._out = ledger, pages, out
        self._pack = lru_cache(2)(lambda number: ledger.job.scratch.pack(ledger.packs[number]))

    def write(self) -> dict[str, DocumentState | None]:
        """Returns the documents' entries that change. Pages go in the order of their packs, so each is read once."""
        entries: dict[str, DocumentState | None] = {}
        for page in sorted(self._pages.all.values(), key=_staged_at):
            entry = self._kept(page) if page.held else self._applied(page)
            if entry != page.old:
                entries[page.url] = entry
            self._count_unchanged(page)
        self._count_documents(entries)
        return entries

    def _kept(self, page: Page) -> DocumentState | None:
        """Its old ETag stays with its old chunks, and its lastmod goes, so that the next run meets the change again."""
        return page.old and replace(page.old, hint=None)

    def _applied(self, page: Page) -> DocumentState | None:
        old, chosen = page.old or DocumentState(), page.chosen
        chunks = self._rows(page, page.diff) if page.diff else old.chunks
        if not page.owners:
            return None
        if chosen is None:
            return replace(old, owners=page.owners, hint=None if page.listers else old.hint)
        aliases = {seen.requested for seen in page.sightings if seen.requested != page.url}
        seen = self._seen(page, chosen.seen or old.seen)
        if not page.diff and seen | {"body": ""} == old.seen | {"body": ""}:
            seen = (
                old.seen
            )  # bytes that differ on every fetch, with nothing else, are not worth a write
        hint = chosen.hint if chosen.kind == "listed" else old.hint
        return DocumentState(
            page.owners, sorted(aliases.union(old.aliases))[:MAX_ALIASES], seen, hint, chunks
        )

    def _seen(self, page: Page, seen: dict[str, Any]) -> dict[str, Any]:
        """With the links that a crawl read from the same bytes, if the owner itself does not crawl."""
        others = [other.seen for other in page.sightings if other.seen] + (
            [page.old.seen] if page.old else []
        )
        links = (
            other["links"] for other in others if "links" in other and other["body"] == seen["body"]
        )
        return (
            seen
            if "links" in seen or (found := next(links, None)) is None
            else seen | {"links": found}
        )

    def _rows(self, page: Page, diff: Diff) -> list[list[str]]:
        """Each arrival comes just before the row that it supersedes, so a consumer can carry an embedding over."""
        places = {(path, digest): place for path, digest, place in diff.before}
        if diff.arriving and page.chosen:
            texts = orjson.loads(self._pack(page.chosen.pack)[page.chosen.line])
            for piece in diff.arriving:
                places[piece.path, piece.digest] = self._arrive(page, piece, texts)
        for piece in diff.leaving:
            if piece.partner is None:
                self._leave("REMOVED", piece)
        if diff.arriving or diff.leaving:
            self._pages.account(page).changed = True
        return [[path, digest, places[path, digest]] for path, digest in diff.after]

    def _arrive(self, page: Page, piece: ChangedChunk, texts: dict[str, Any]) -> str:
        headings, anchor, text = texts["chunks"][str(piece.position)]
        body = {"title": texts["title"], "headings": headings, "anchor": anchor, "text": text}
        if old := piece.partner:
            body["replaces"] = chunk_id(old.url, old.path, old.digest)
        place = self._out.arrive(
            piece.event, page.owners[0], page.url, piece.path, piece.digest, body
        )
        if old:
            self._leave("SUPERSEDED", old)
        return place

    def _leave(self, event: str, piece: ChangedChunk) -> None:
        old = self._pages.all[piece.url].old
        assert old is not None
        self._out.leave(
            event, old.owners[0], piece.url, piece.path, piece.digest, old.chunks[piece.position][2]
        )

    def _count_unchanged(self, page: Page) -> None:
        if page.chosen and page.old and not page.held:
            self._out.counts["SNAPSHOT_NO_DIFF"] += len(page.old.chunks) - len(
                page.diff.leaving if page.diff else ()
            )

    def _count_documents(self, entries: dict[str, DocumentState | None]) -> None:
        """A source outside the request can lose a page too, to a 404. Its count stays high, which is harmless."""
        owned = defaultdict(list)
        for url, page in self._pages.all.items():
            entry = entries.get(url, page.old)
            for name in entry.owners if entry else ():
                owned[name].append(url)
        for account in self._ledger.accounts.values():
            urls, after = owned.get(account.name, []), account.after
            after.documents, after.sole = len(urls), urls[0] if len(urls) == 1 else None
            after.found |= bool(urls)


def _staged_at(page: Page) -> tuple[bool, int, int, str]:
    staged = page.chosen if page.diff else None
    return (False, staged.pack, staged.line, "") if staged else (True, 0, 0, page.url)
