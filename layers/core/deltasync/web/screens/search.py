"""Searching the text of a stream, in its mirror."""

from typing import Any

from deltasync.errors import NotFound
from deltasync.web.view import ScreenQuery, StreamView

HITS_PER_SCREEN = 20


def read(view: StreamView, asked: ScreenQuery) -> dict[str, Any]:
    index = view.place.indexes.get(view.stream)
    if index is None:
        raise NotFound("this stream has no mirror to search here: give one to `serve --index`")
    hits = index.search(asked.q, limit=HITS_PER_SCREEN, source=asked.source)
    return {"hits": hits, "head": view.reader.cursor()}
