"""Full-text search of a SQLite mirror."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote as percent_encode

from deltasync.errors import NotFound
from deltasync.mirror.sqlite import SqliteTable, connected
from deltasync.mirror.table import check_name, quote
from deltasync.model.base import Model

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


class Hit(Model):
    chunk_id: str
    source: str
    url: str
    title: str | None
    section_path: str
    headings: list[str]
    snippet: str
    text: str
    score: float


def search(path: Path, name: str, words: str, limit: int) -> list[Hit]:
    """Find the best chunks with all the words; if there are none, the best with any of them."""
    if not path.exists():
        raise NotFound(f"there is no {path}: make it with `deltasync mirror`")
    terms = _terms(words)
    with connected(path) as db:
        db.execute("BEGIN")  # all queries see one cursor
        table = SqliteTable(db, check_name(name))
        if table.saved_cursor() is None:
            raise NotFound(
                f"{path} has no mirror {name!r}: check --table, or make it with `deltasync mirror`"
            )
        if not terms:
            return []
        found = _ranked(table, terms, " AND ", limit)
        if len(found) < limit and _UNSPACED.search(words):
            ranked = {row[0] for row in found}
            found += [row for row in _containing(table, terms, limit) if row[0] not in ranked]
        if not found:
            found = _ranked(table, terms, " OR ", limit)
        return [_hit(*row) for row in found[:limit]]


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


def _ranked(table: SqliteTable, terms: list[str], operator: str, limit: int) -> list[Any]:
    """Search the index. Each term is quoted, so nothing that is typed is taken for FTS5's syntax."""
    return table.run(
        f"SELECT {_SELECTED}, snippet(f.{table.fts}, 2, '', '', '…', 32), -f.rank"
        f" FROM {table.fts} f JOIN {table.quoted} c ON c.id = f.rowid"
        f" WHERE f.{table.fts} MATCH ? AND f.rank MATCH 'bm25(2, 4, 1)' ORDER BY f.rank LIMIT ?",
        operator.join(map(quote, terms)),
        limit,
    )


def _containing(table: SqliteTable, terms: list[str], limit: int) -> list[Any]:
    """Scan for the terms. The index misses words in scripts without spaces, as it takes a run of letters for one."""
    has = "instr(lower(coalesce(title, '') || ' ' || section_path || ' ' || text), lower(?))"
    return table.run(
        f"SELECT {_SELECTED}, substr(text, max(1, instr(text, ?) - 30), 100), 0 FROM {table.quoted} c"
        f" WHERE {' AND '.join([has] * len(terms))} LIMIT ?",
        terms[0],
        *terms,
        limit,
    )


def _hit(*row: Any) -> Hit:
    fields = dict(zip((*_FIELDS, "snippet", "score"), row, strict=True))
    fields["url"] = link(fields.pop("source_url"), fields.pop("anchor"))
    fields["headings"] = json.loads(fields["headings"])
    fields["snippet"] = " ".join(fields["snippet"].split())
    return Hit(**fields)
