"""Finding a record by its key or label, or a page by its URL or title, also after it was removed."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from deltasync.errors import InvalidRequest
from deltasync.log.read.paging import Position
from deltasync.log.read.reader import Reader
from deltasync.log.rows import StoredRow
from deltasync.model.queries import HistoryQuery
from deltasync.model.row import Row
from deltasync.web.matching import TypedWords
from deltasync.web.view import ScreenQuery, StreamView

HITS_PER_SCREEN = 50
SEARCH_S = 3  # labels and titles have no index, so a long log is searched in steps
EXACT_PAGE_BYTES = 200_000


def read(view: StreamView, asked: ScreenQuery) -> dict[str, Any]:
    words = TypedWords(asked.q)
    if not words:
        return {"hits": [], "resume_at": None}
    exact = [] if asked.cursor else list(_exact_rows(view, asked.q.strip()))
    start = (asked.cursor or view.reader.cursor(), asked.seq)
    found, resume_at = _search(view, words, start)
    # An exact match keeps its first place, and takes the newer row that the search found.
    hits = {_identity(row): row for row in [*exact, *found]}
    return {"hits": list(hits.values()), "resume_at": resume_at}


def _exact_rows(view: StreamView, text: str) -> Iterator[Row]:
    """Yield rows of what has exactly this key or URL, which the index finds however long the log is."""
    for field in ("key", "url"):
        with suppress(InvalidRequest):  # Most texts are no URL.
            query = HistoryQuery.parse({field: text, "maxBytes": EXACT_PAGE_BYTES})
            yield from view.log.history(query).rows


def _search(
    view: StreamView, words: TypedWords, start: Position
) -> tuple[list[Row], Position | None]:
    """Return a row of each page or record that matches, and where to go on if the log has more."""
    clock = view.store.clock
    deadline_s = clock.monotonic() + SEARCH_S
    hits: dict[tuple[str, ...], Row] = {}
    for count, stored in enumerate(_newest_commit_first(view.reader, start)):
        is_out_of_time = count > 0 and clock.monotonic() > deadline_s
        if is_out_of_time or len(hits) == HITS_PER_SCREEN:
            return list(hits.values()), (stored.commit.cursor, stored.seq)
        if _matches(words, stored.fields):
            row = stored.row()
            hits.setdefault(_identity(row), row)
    return list(hits.values()), None


def _newest_commit_first(reader: Reader, start: Position) -> Iterator[StoredRow]:
    first_cursor, first_seq = start
    reader.head(first_cursor)
    for cursor in range(first_cursor, 0, -1):
        yield from reader.stored((cursor, first_seq if cursor == first_cursor else 0), cursor)


def _matches(words: TypedWords, fields: dict[str, Any]) -> bool:
    if "record" in fields:
        return words.match_record(fields["sourceUrl"], fields["sectionPath"], fields.get("label"))
    return words.match_page(fields["sourceUrl"], fields.get("title"))


def _identity(row: Row) -> tuple[str, ...]:
    return (row.source_url,) if row.record is None else (row.source, row.section_path)
