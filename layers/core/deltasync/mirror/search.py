"""The SDK's way to keep a mirror up to date, and to search it by words and vectors."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote as percent_encode

from pydantic import Field

from deltasync.errors import CursorGap, InvalidRequest, NotFound
from deltasync.mirror.embed.loaded_model import LoadedModel, check_dimensions
from deltasync.mirror.embed.models import DEFAULT_MODEL, choose_model
from deltasync.mirror.query.ranking import RankedChunk
from deltasync.mirror.query.terms import encodable, terms_of
from deltasync.mirror.sections import whole_sections
from deltasync.mirror.table import MirrorTable, SavedCursor
from deltasync.mirror.targets import database_at
from deltasync.model.base import Model

if TYPE_CHECKING:
    from deltasync.client.client import Client
    from deltasync.mirror.embed.update import IndexUpdate, Progress

MAX_HITS = 10_000
_SNIPPET_CHARS = 200
_FIELDS = ("chunk_id", "source", "source_url", "anchor", "title", "section_path", "text")

_log = logging.getLogger("deltasync.mirror")


class Hit(Model):
    """A chunk that a search found."""

    chunk_id: str
    source: str
    url: str = Field(description="With the section's anchor.")
    title: str | None
    section_path: str
    headings: list[str]
    snippet: str
    text: str
    score: float = Field(description="Higher is better. It compares the hits of one search only.")
    cursor: int = Field(description="The mirror's cursor, at which this chunk is live.")
    section: str | None = Field(
        None,
        exclude_if=lambda section: section is None,
        description="On request: the text of all chunks under the same heading.",
    )


class SearchIndex:
    """A mirror in a SQLite file or at a postgresql:// URL.

    It loads the mirror's model on first use and keeps it. It holds no connection between calls, and threads may
    share it. With `client`, a search raises CursorGap unless the mirror is of that client's stream.
    """

    def __init__(
        self,
        target: str | os.PathLike[str],
        table: str = "chunks",
        *,
        client: "Client | None" = None,
    ) -> None:
        self._database = database_at(os.fspath(target), table)
        self._models = LoadedModel()
        self._client = client

    def update(
        self,
        client: "Client",
        *,
        embed: str | os.PathLike[str] | bool = False,
        window_tokens: int | None = None,
        rebuild: bool = False,
        progress: "Progress | None" = None,
    ) -> "IndexUpdate":
        """Bring the mirror to the stream's head, as `deltasync mirror` does.

        `embed` names a model, or is True for the default one. Once given, it is remembered.
        """
        from deltasync.mirror.embed.update import update_index  # a search needs no client

        if embed is False and window_tokens is not None:
            raise InvalidRequest("a window needs its model: give --embed too")
        choice = None
        if embed is not False:
            name = DEFAULT_MODEL if embed is True else os.fspath(embed)
            choice = choose_model(name, window_tokens)
        return update_index(
            client, self._database, self._models, choice, rebuild=rebuild, progress=progress
        )

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        source: str | Sequence[str] | None = None,
        section: bool = False,
        words_only: bool = False,
    ) -> list[Hit]:
        """Return the best chunks first. `source` is one name or several; `section` adds each hit's whole section."""
        if not 1 <= limit <= MAX_HITS:
            raise InvalidRequest(f"limit: give a number from 1 to {MAX_HITS}")
        sources = [source] if isinstance(source, str) else source or []
        with self._database.reading() as table:
            saved = table.saved_cursor()
            if saved is None:
                raise NotFound(
                    f"there is no mirror {table.name!r}: check --table, or make it with `deltasync mirror`"
                )
            if self._client:
                _check_stream(self._client, saved)
            matches = self._rank(
                table, encodable(query), list(map(encodable, sources)), limit, words_only
            )
            return _hits(table, matches, saved.cursor, section)

    def _rank(
        self, table: MirrorTable, query: str, sources: list[str], limit: int, words_only: bool
    ) -> list[RankedChunk]:
        terms = terms_of(query)
        if not terms:
            return []
        ranker = self._database.ranker(table, sources)
        model = None if words_only else ranker.vectors.saved_model()
        if model is None or not ranker.vectors.exists():
            return ranker.by_words(terms, limit)
        vector = self._models.matching(model).embed_query(query)
        check_dimensions(model, vector)
        unembedded = ranker.vectors.count_unembedded()
        if unembedded:
            _log.warning(
                "Chunks without a vector are found by their words alone, until `deltasync mirror` has finished: %d",
                unembedded,
            )
        return ranker.by_words_and_vectors(terms, vector, limit)


def search(path: Path, name: str, words: str, limit: int) -> list[Hit]:
    """Search a mirror once. `SearchIndex` is faster for several searches."""
    return SearchIndex(path, name).search(words, limit=limit)


def link(url: str, anchor: str | None) -> str:
    return f"{url}#{percent_encode(anchor, safe='/:@!$&()*+,;=?')}" if anchor else url


def _check_stream(client: "Client", saved: SavedCursor) -> None:
    """Raise unless the client's stream has the commit that the mirror is at."""
    try:
        client.changes_page(after=saved.cursor, until=saved.cursor, manifest_id=saved.manifest_id)
    except CursorGap:
        raise CursorGap(
            f"the mirror is at cursor {saved.cursor} of another stream, or this one was rebuilt or restored: "
            "check --store and --stream, or load the mirror afresh with `deltasync mirror --rebuild`"
        ) from None


def _hits(
    table: MirrorTable, matches: list[RankedChunk], cursor: int, with_sections: bool
) -> list[Hit]:
    rows = table.run(
        f"SELECT {', '.join(_FIELDS)}, CAST(headings AS text) FROM {table.quoted}"
        f" WHERE chunk_id IN ({table.json_items})",
        json.dumps([match.chunk_id for match in matches]),
    )
    chunks: dict[str, dict[str, Any]] = {
        row[0]: dict(zip((*_FIELDS, "headings"), row, strict=True)) for row in rows
    }
    urls = {chunk["source_url"] for chunk in chunks.values()}
    sections = whole_sections(table, urls) if with_sections else {}
    hits = []
    for match in matches:
        chunk = chunks[match.chunk_id]
        hits.append(
            Hit(
                chunk_id=match.chunk_id,
                source=chunk["source"],
                url=link(chunk["source_url"], chunk["anchor"]),
                title=chunk["title"],
                section_path=chunk["section_path"],
                headings=json.loads(chunk["headings"]),
                snippet=" ".join((match.snippet or _start_of(chunk["text"])).split()),
                text=chunk["text"],
                score=match.score,
                cursor=cursor,
                section=sections.get(match.chunk_id, chunk["text"]) if with_sections else None,
            )
        )
    return hits


def _start_of(text: str) -> str:
    return text if len(text) <= _SNIPPET_CHARS else f"{text[:_SNIPPET_CHARS]}…"
