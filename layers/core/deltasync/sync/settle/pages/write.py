"""Writing the rows and state entries of the pages that were admitted."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

import orjson

from deltasync.delta.pairing import ChangedChunk, Diff
from deltasync.identity.ids import chunk_id
from deltasync.log.append import Appender
from deltasync.log.state import DocumentState, PageSeen
from deltasync.model.row import Cause
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.observations import PageObservation, StagedTexts
from deltasync.sync.settle.ceiling import Admission, is_reread
from deltasync.sync.settle.pages.decide import PageDecision, PageDecisions
from deltasync.sync.settle.pages.observed import ObservedPage
from deltasync.sync.settle.sources import RunSources

MAX_ALIASES = 64


@dataclass(frozen=True)
class WrittenPages:
    documents: dict[str, DocumentState | None]  # the state entries that change; None deletes one
    urls_by_owner: dict[str, list[str]]  # after the run; whole only for the sources of the run
    changed_sources: set[int]  # the positions of those that got rows


def write_pages(
    leased: LeasedRun, sources: RunSources, admission: Admission, appender: Appender
) -> WrittenPages:
    """Append the rows of every page that changes, and return what the state must keep."""
    decisions = admission.pages
    writer = _PageWriter(leased, sources, decisions, appender)
    documents = {}
    urls_by_owner = defaultdict(list)
    for decision in sorted(decisions.by_url.values(), key=writer.order):
        page = decision.page
        entry = writer.write(decision)
        if entry and page.url in admission.deferred_reread_pages:
            entry = replace(entry, deferred_reread=admission.deferred_reread_pages[page.url])
        if entry != page.old:
            documents[page.url] = entry
        for name in entry.owners if entry else ():
            urls_by_owner[name].append(page.url)
    changed_sources = {
        source for source, diff in decisions.changes.values() if diff.arriving or diff.leaving
    }
    return WrittenPages(documents, dict(urls_by_owner), changed_sources)


class _PageWriter:
    def __init__(
        self, leased: LeasedRun, sources: RunSources, decisions: PageDecisions, appender: Appender
    ) -> None:
        self._decisions = decisions
        self._appender = appender
        self._pack = lru_cache(2)(lambda number: leased.staged.pack(sources.packs[number]))

    def order(self, decision: PageDecision) -> tuple[bool, int, int, str]:
        """Sort pages with staged text as their packs have them, so that each pack is read once; then the rest."""
        url = decision.page.url
        if decision.accepted and url in self._decisions.changes:
            return False, decision.accepted.pack, decision.accepted.line, ""
        return True, 0, 0, url

    def write(self, decision: PageDecision) -> DocumentState | None:
        """Append one page's rows, and return its next state entry."""
        page, owners, accepted, held = decision
        if held:
            # Its old ETag stays with its old chunks, and its lastmod goes, so the next run meets the change again.
            return page.old and replace(page.old, hint=None)

        change = self._decisions.changes.get(page.url)
        chunks = self._write_rows(decision, change.diff) if change else page.old_chunks
        if not owners:
            return None
        if accepted is None:
            assert page.old, "a new page has been read"
            return replace(page.old, owners=owners, hint=None if page.listed_by else page.old.hint)

        leaving = change.diff.leaving if change else []
        self._appender.counts["SNAPSHOT_NO_DIFF"] += len(page.old_chunks) - len(leaving)
        old_hint = page.old.hint if page.old else None
        return DocumentState(
            seen=_next_seen(page, accepted, chunks_changed=change is not None),
            owners=owners,
            aliases=_next_aliases(page),
            twins=page.twins,
            hint=accepted.hint if accepted.kind == "listed" else old_hint,
            chunks=chunks,
        )

    def _write_rows(self, decision: PageDecision, diff: Diff) -> list[list[str]]:
        """Append the rows of a diff, and return the page's chunks as the state keeps them."""
        old = decision.page.old
        places = old.places() if old else {}
        if diff.arriving and decision.accepted:
            staged = decision.accepted
            texts: StagedTexts = orjson.loads(self._pack(staged.pack)[staged.line])
            for chunk in diff.arriving:
                places[chunk.path, chunk.digest] = self._arrive(decision.owners[0], chunk, texts)
        for chunk in diff.leaving:
            if chunk.partner is None:
                self._leave("REMOVED", chunk)
        return [[path, digest, places[path, digest]] for path, digest in diff.after]

    def _arrive(self, owner: str, chunk: ChangedChunk, texts: StagedTexts) -> str:
        """An arrival comes just before the row that it supersedes, so a consumer can carry an embedding over."""
        headings, anchor, text = texts["chunks"][str(chunk.position)]
        body = {"title": texts["title"], "headings": headings, "anchor": anchor, "text": text}
        replaced = chunk.partner
        if replaced:
            body["replaces"] = chunk_id(replaced.url, replaced.path, replaced.digest)
        place = self._appender.arrive(
            chunk.event, owner, chunk.url, chunk.path, chunk.digest, body, self._cause(chunk)
        )
        if replaced:
            self._leave("SUPERSEDED", replaced)
        return place

    def _leave(self, event: str, chunk: ChangedChunk) -> None:
        page = self._decisions.by_url[chunk.url].page
        path, digest, place = page.old_chunks[chunk.position]
        self._appender.leave(
            event, page.old_owners[0], page.url, path, digest, place, self._cause(chunk)
        )

    def _cause(self, chunk: ChangedChunk) -> Cause | None:
        page = self._decisions.by_url[chunk.url].page
        is_unchanged_copy = page.is_duplicate and page.content == page.old_content
        if is_unchanged_copy and chunk.partner is None:
            return "reread"
        return "reread" if is_reread(self._decisions.by_url[chunk.url]) else None


def _next_aliases(page: ObservedPage) -> list[str]:
    aliases = {observation.requested for observation in page.observations} - {page.url}
    if page.old:
        aliases.update(page.old.aliases)
    return sorted(aliases)[:MAX_ALIASES]


def _next_seen(page: ObservedPage, accepted: PageObservation, chunks_changed: bool) -> PageSeen:
    old = page.old.seen if page.old else None
    seen = accepted.seen or old
    assert seen, "a new page has been read"
    seen = _with_crawled_links(page, seen)
    # Bytes that differ on every fetch, with nothing else, are not worth a write.
    if old and not chunks_changed and {**seen, "body": old["body"]} == old:
        return old
    return seen


def _with_crawled_links(page: ObservedPage, seen: PageSeen) -> PageSeen:
    """Add the links that a crawl read from the same bytes, if the page's owner does not crawl."""
    if "links" in seen:
        return seen
    others = [observation.seen for observation in page.observations if observation.seen]
    if page.old:
        others.append(page.old.seen)
    for other in others:
        if "links" in other and other["body"] == seen["body"]:
            return {**seen, "links": other["links"]}
    return seen
