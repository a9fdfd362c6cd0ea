"""The WSGI application: the guard, then a page or a route of the API."""

import logging
import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qs
from wsgiref.types import StartResponse, WSGIEnvironment

from deltasync.api import http
from deltasync.api.http import Call, Reply, Route, RunStarter, error_reply
from deltasync.api.openapi import local_openapi
from deltasync.api.routes import ROUTES
from deltasync.errors import DeltaSyncError, NotFound
from deltasync.web import feed, guard, pages, render
from deltasync.web.place import ServedPlace

_log = logging.getLogger(__name__)


class _Response(NamedTuple):
    status: HTTPStatus
    headers: Mapping[str, str]
    body: str


class App:
    """Serves the pages and the API. Pages show `stream` unless they are asked for another."""

    def __init__(
        self,
        starter: RunStarter,
        stream: str,
        routes: Sequence[Route] = ROUTES,
        place: ServedPlace | None = None,
    ) -> None:
        self._starter = starter
        self._stream = stream
        self._routes = routes
        self._place = place or ServedPlace()
        self._feed = feed.AtomFeed(starter.store, stream)

    def __call__(self, request: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        refused = guard.refusal(request)
        status, headers, text = _json(refused) if refused else self._respond(request)
        body = text.encode(errors="backslashreplace")
        all_headers = {**headers, **guard.HEADERS, "Content-Length": str(len(body))}
        start_response(f"{status.value} {status.phrase}", list(all_headers.items()))
        return [] if request["REQUEST_METHOD"] == "HEAD" else [body]

    def _respond(self, request: WSGIEnvironment) -> _Response:
        method = "GET" if request["REQUEST_METHOD"] == "HEAD" else request["REQUEST_METHOD"]
        path = request["PATH_INFO"].encode("latin-1").decode(errors="replace")
        if method == "GET" and path == "/openapi.json":
            return _json(Reply(local_openapi(self._routes)))
        if method == "GET" and path == feed.PATH:
            return self._atom(request)
        if method == "GET" and path == "/ui/style.css":
            return _text(HTTPStatus.OK, "text/css", render.stylesheet())
        if method == "GET" and (path == "/" or path.startswith("/ui/")):
            return self._page(path, _query_of(request))
        return self._call_api(method, path, request)

    def _call_api(self, method: str, path: str, request: WSGIEnvironment) -> _Response:
        methods = []
        for route in self._routes:
            match = _match(route.path, path)
            if match is None:
                continue
            if route.method == method:
                body = request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
                call = Call(params=match.groupdict(), query=_query_of(request), body=body)
                return _json(route.respond(self._starter, call, _report))
            methods.append(route.method)
        if not methods:
            return _json(error_reply(NotFound("there is no such route")))
        allowed = ", ".join(methods)
        reply = Reply({"error": "invalid_request", "message": f"this route takes {allowed}"})
        return _Response(
            HTTPStatus.METHOD_NOT_ALLOWED, reply.headers | {"Allow": allowed}, reply.body
        )

    def _atom(self, request: WSGIEnvironment) -> _Response:
        try:
            xml = self._feed.xml(f"http://{request['HTTP_HOST']}", request.get("QUERY_STRING", ""))
        except Exception as error:
            reply = error_reply(error)
            if reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                _report(error)
            return _json(reply)
        return _text(HTTPStatus.OK, feed.MEDIA_TYPE, xml)

    def _page(self, path: str, query: dict[str, str]) -> _Response:
        store = self._starter.store
        try:
            html = pages.show(store, self._place, self._stream, path, query)
        except Exception as error:
            status, html = pages.show_error(store, self._place, self._stream, query, error)
            if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                _report(error)
            return _text(status, "text/html", html)
        return _text(HTTPStatus.OK, "text/html", html)


def _query_of(request: WSGIEnvironment) -> dict[str, str]:
    """Parse the query string. The values of a repeated name are joined with commas, as API Gateway joins them."""
    parameters = parse_qs(request.get("QUERY_STRING", ""), keep_blank_values=True)
    return {name: ",".join(values) for name, values in parameters.items()}


def _match(template: str, path: str) -> re.Match[str] | None:
    """Match a path against a template such as `/runs/{id}`."""
    pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(template))
    return re.fullmatch(pattern, path)


def _json(reply: Reply) -> _Response:
    return _Response(reply.status, reply.headers, reply.body)


def _text(status: HTTPStatus, kind: str, body: str) -> _Response:
    return _Response(status, http.HEADERS | {"Content-Type": f"{kind}; charset=utf-8"}, body)


def _report(error: Exception) -> None:
    if isinstance(error, DeltaSyncError):  # an outage is no bug, and its message names the cause
        _log.error("a request could not be answered: %s", error)
    else:
        _log.error("a request could not be answered", exc_info=error)
