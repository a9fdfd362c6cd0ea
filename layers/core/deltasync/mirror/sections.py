"""Whole sections, from a mirror's chunks.

The log has a page's order only among chunks that arrived together. So when a commit changes part of a section, the
mirror asks the stream for the page's order, and keeps it in a table of its own.
"""

import json
import math
from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from deltasync.errors import InvalidRequest, NotFound
from deltasync.identity.ids import content_hash
from deltasync.mirror.table import MirrorTable

if TYPE_CHECKING:
    from deltasync.client.client import Client


class _SectionChunk(NamedTuple):
    chunk_id: str
    cursor: int
    text: str


def save_page_orders(client: "Client", table: MirrorTable, after: int) -> None:
    """Keep the order of each page on which a commit after this cursor has changed part of a section."""
    edited = table.run(
        f"SELECT DISTINCT source_url FROM {table.quoted} WHERE source_url IN"
        f" (SELECT source_url FROM {table.quoted} WHERE cursor > {after} AND record IS NULL)"
        f" GROUP BY source_url, headings, anchor HAVING min(cursor) < max(cursor) AND max(cursor) > {after}"
    )
    if not edited:
        return
    orders = table.private_name("order")
    if not table.columns_of(orders):
        if not table.may_create_tables():
            return
        table.run(f"CREATE TABLE {orders} (url_hash text PRIMARY KEY, chunk_ids text NOT NULL)")
    for (url,) in edited:
        try:
            rows = client.document(url).rows
        except (NotFound, InvalidRequest):  # it has gone since, or the client has only the HTTP API
            continue
        table.run(
            f"INSERT INTO {orders} VALUES ({table.placeholder}, {table.placeholder})"
            " ON CONFLICT (url_hash) DO UPDATE SET chunk_ids = excluded.chunk_ids",
            content_hash(url),
            json.dumps([row.chunk_id for row in rows]),
        )


def whole_sections(table: MirrorTable, urls: Collection[str]) -> dict[str, str]:
    """Return the text of its whole section for each chunk of these pages. A record is in no section."""
    rows = table.run(
        f"SELECT source_url, CAST(headings AS text), anchor, chunk_id, cursor, text FROM {table.quoted}"
        f" WHERE source_url IN ({table.json_items}) AND record IS NULL ORDER BY cursor, seq",
        json.dumps(list(urls)),
    )
    by_section: defaultdict[tuple[str, ...], list[_SectionChunk]] = defaultdict(list)
    for url, headings, anchor, *chunk in rows:
        by_section[url, headings, anchor].append(_SectionChunk(*chunk))
    positions = _positions(table, urls)
    texts: dict[str, str] = {}
    for chunks in by_section.values():
        arrived_together = chunks[0].cursor == chunks[-1].cursor
        if not arrived_together:
            chunks.sort(key=lambda chunk: positions.get(chunk.chunk_id, math.inf))
        whole = "\n\n".join(chunk.text for chunk in chunks)
        texts |= {chunk.chunk_id: whole for chunk in chunks}
    return texts


def _positions(table: MirrorTable, urls: Collection[str]) -> dict[str, int]:
    """Return the place of each chunk in its page, for those of the pages whose order is kept."""
    orders = table.private_name("order")
    if not table.columns_of(orders):
        return {}
    pages = table.run(
        f"SELECT chunk_ids FROM {orders} WHERE url_hash IN ({table.json_items})",
        json.dumps([content_hash(url) for url in urls]),
    )
    return {
        chunk_id: position
        for (chunk_ids,) in pages
        for position, chunk_id in enumerate(json.loads(chunk_ids))
    }
