"""The screens by their paths, and the screen that shows an error."""

from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from deltasync.api.http import InStream, error_reply
from deltasync.errors import DeltaSyncError, InvalidRequest, NotFound
from deltasync.log.head import streams
from deltasync.storage.ports import Store
from deltasync.web import render
from deltasync.web.place import ServedPlace
from deltasync.web.screens import commit, find, history, overview, runs, search, sources
from deltasync.web.view import ScreenQuery, StreamView

_Read = Callable[[StreamView, ScreenQuery], dict[str, Any]]
_SCREENS: dict[str, tuple[str, _Read]] = {
    "/": ("overview", overview.read),
    "/ui/commit": ("commit", commit.read),
    "/ui/find": ("find", find.read),
    "/ui/history": ("history", history.read),
    "/ui/run": ("run", runs.read_one),
    "/ui/runs": ("runs", runs.read_all),
    "/ui/search": ("search", search.read),
    "/ui/sources": ("sources", sources.read),
}


def show(store: Store, place: ServedPlace, stream: str, path: str, query: dict[str, str]) -> str:
    """Render the screen at a path. `stream` is shown unless the query names another."""
    if path not in _SCREENS:
        raise NotFound("there is no such page")
    template, read = _SCREENS[path]
    # A form sends its empty fields too.
    filled = {name: value for name, value in query.items() if value}
    asked = ScreenQuery.parse({"stream": stream} | filled)
    values = read(StreamView(store, place, asked.stream), asked)
    return render.page(template, place, asked.stream, asked=asked, streams=streams(store), **values)


def show_error(
    store: Store, place: ServedPlace, stream: str, query: dict[str, str], error: Exception
) -> tuple[HTTPStatus, str]:
    """Render an error, still in the stream that was asked for."""
    with suppress(InvalidRequest):
        stream = InStream.parse({"stream": query.get("stream", stream)}).stream
    names = []
    with suppress(DeltaSyncError):  # The error may be that the store cannot be read.
        names = streams(store)
    reply = error_reply(error)
    message = reply.data["message"]
    html = render.page("error", place, stream, streams=names, status=reply.status, message=message)
    return reply.status, html
