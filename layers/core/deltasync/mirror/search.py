"""Full-text search of a SQLite mirror."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote as percent_encode

from pydantic import Field

from deltasync.errors import InvalidRequest, NotFound
from deltasync.mirror.sqlite import SqliteTable, connected
from deltasync.mirror.table import check_name, quote
from deltasync.mirror.targets import sqlite_path
from deltasync.model.base import Model

MAX_HITS = 10_000
_MAX_TERMS = 64
_MAX_TERM_CHARS = 500
_TERM = re.compile(r'["“„]([^"“”]+)["“”]|(\S+)')
_UNENCODABLE = re.compile(r"[\x00\ud800-\udfff]")
# Thai, Lao, and CJK.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_FIELDS = (
    "chunk_id",
    "source",
    "source_url",
    "anchor",
    "title",
    "section_path",
    "headings",
    "text",
)
_SELECTED = ", ".join(f"c.{field}" for field in _FIELDS)
_OF_SOURCES = "(?2 = '[]' OR source IN (SELECT value FROM json_each(?2)))"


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
    """Searches a mirror. It holds no connection between searches, and threads may share it."""

    def __init__(self, target: str | os.PathLike[str], table: str = "chunks") -> None:
        self._path = sqlite_path(
            os.fspath(target),
            "give the path of a SQLite mirror; in PostgreSQL, query the `search` column",
        )
        self._name = check_name(table)

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        source: str | Sequence[str] | None = None,
        section: bool = False,
    ) -> list[Hit]:
        """Return the best chunks first. `source` is one name or several; `section` adds each hit's whole section."""
        if not 1 <= limit <= MAX_HITS:
            raise InvalidRequest(f"limit: give a number from 1 to {MAX_HITS}")
        if not self._path.exists():
            raise NotFound(f"there is no {self._path}: make it with `deltasync mirror`")
        sources = [source] if isinstance(source, str) else list(source or ())
        terms = _terms(query)
        with connected(self._path) as db:
            db.execute("BEGIN")  # all queries see one cursor
            table = SqliteTable(db, self._name)
            saved = table.saved_cursor()
            if saved is None:
                raise NotFound(
                    f"{self._path} has no mirror {self._name!r}: check --table, or make it with `deltasync mirror`"
                )
            if not terms:
                return []
            found = _ranked(table, terms, " AND ", sources, limit)
            if len(found) < limit and _UNSPACED.search(query):
                ranked = {row[0] for row in found}
                containing = _containing(table, terms, sources, limit)
                found += [row for row in containing if row[0] not in ranked]
            if not found:
                found = _ranked(table, terms, " OR ", sources, limit)
            return [_hit(table, row, saved.cursor, section) for row in found[:limit]]


def search(path: Path, name: str, words: str, limit: int) -> list[Hit]:
    """Search a mirror once. `SearchIndex` is faster for several searches."""
    return SearchIndex(path, name).search(words, limit=limit)


def link(url: str, anchor: str | None) -> str:
    return f"{url}#{percent_encode(anchor, safe='/:@!$&()*+,;=?')}" if anchor else url


def _terms(words: str) -> list[str]:
    """Split a search into distinct words and quoted phrases, each with a letter or a digit."""
    terms = []
    for phrase, word in _TERM.findall(_UNENCODABLE.sub(" ", words)):
        term = phrase or word
        if re.search(r"[^\W_]", term):
            terms.append(term[:_MAX_TERM_CHARS])
    return list(dict.fromkeys(terms))[:_MAX_TERMS]


def _ranked(
    table: SqliteTable, terms: list[str], operator: str, sources: list[str], limit: int
) -> list[Any]:
    """Search the index. Each term is quoted, so nothing that is typed is taken for FTS5's syntax."""
    return table.run(
        f"SELECT {_SELECTED}, snippet(f.{table.fts}, 2, '', '', '…', 32), -f.rank"
        f" FROM {table.fts} f JOIN {table.quoted} c ON c.id = f.rowid"
        f" WHERE f.{table.fts} MATCH ?1 AND f.rank MATCH 'bm25(2, 4, 1)' AND {_OF_SOURCES}"
        " ORDER BY f.rank LIMIT ?",
        operator.join(map(quote, terms)),
        json.dumps(sources),
        limit,
    )


def _containing(table: SqliteTable, terms: list[str], sources: list[str], limit: int) -> list[Any]:
    """Scan for the terms. The index misses words in scripts without spaces, as it takes a run of letters for one."""
    has = "instr(lower(coalesce(title, '') || ' ' || section_path || ' ' || text), lower(?))"
    return table.run(
        f"SELECT {_SELECTED}, substr(text, max(1, instr(text, ?) - 30), 100), 0 FROM {table.quoted} c"
        f" WHERE {_OF_SOURCES} AND {' AND '.join([has] * len(terms))} LIMIT ?",
        terms[0],
        json.dumps(sources),
        *terms,
        limit,
    )


def _hit(table: SqliteTable, row: Any, cursor: int, with_section: bool) -> Hit:
    fields = dict(zip((*_FIELDS, "snippet", "score"), row, strict=True))
    if with_section:
        texts = table.run(
            f"SELECT text FROM {table.quoted} WHERE source_url = ? AND headings = ? ORDER BY cursor, seq",
            fields["source_url"],
            fields["headings"],
        )
        fields["section"] = "\n\n".join(text for (text,) in texts)
    fields["url"] = link(fields.pop("source_url"), fields.pop("anchor"))
    fields["headings"] = json.loads(fields["headings"])
    fields["snippet"] = " ".join(fields["snippet"].split())
    return Hit(**fields, cursor=cursor)
