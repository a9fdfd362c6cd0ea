"""The WSGI application: the guard, then a page or a route of the API."""

import logging
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qs
from wsgiref.types import StartResponse, WSGIEnvironment

from deltasync.api import http
from deltasync.api.http import Call, Reply, RunStarter, error_reply
from deltasync.api.routes import ROUTES
from deltasync.errors import NotFound
from deltasync.web import guard, pages, render

_log = logging.getLogger(__name__)


class _Response(NamedTuple):
    status: HTTPStatus
    headers: Mapping[str, str]
    body: str


class App:
    """`stream` is the one that pages show unless asked for another."""

    def __init__(self, backend: RunStarter, stream: str) -> None:
        self._backend, self._stream = backend, stream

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
        pairs = parse_qs(request.get("QUERY_STRING", ""), keep_blank_values=True)
        query = {
            name: ",".join(values) for name, values in pairs.items()
        }  # as API Gateway joins repeats
        if method == "GET" and path == "/ui/style.css":
            return _text(HTTPStatus.OK, "text/css", render.stylesheet())
        if method == "GET" and (path == "/" or path.startswith("/ui/")):
            return self._page(path, query)
        routes = {
            route.method: (route, found) for route in ROUTES if (found := _match(route.path, path))
        }
        if not routes:
            return _json(error_reply(NotFound("there is no such route")))
        if method not in routes:
            allowed = ", ".join(routes)
            reply = Reply({"error": "invalid_request", "message": f"this route takes {allowed}"})
            return _Response(
                HTTPStatus.METHOD_NOT_ALLOWED, reply.headers | {"Allow": allowed}, reply.body
            )
        route, found = routes[method]
        body = request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
        return _json(
            route.respond(
                self._backend, Call(params=found.groupdict(), query=query, body=body), _report
            )
        )

    def _page(self, path: str, query: dict[str, str]) -> _Response:
        try:
            html = pages.show(self._backend.store, path, {"stream": self._stream} | query)
        except Exception as error:
            reply = error_reply(error)
            if reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                _report(error)
            html = render.page(
                "error", self._stream, status=reply.status, message=reply.data["message"]
            )
            return _text(reply.status, "text/html", html)
        return _text(HTTPStatus.OK, "text/html", html)


def _match(template: str, path: str) -> re.Match[str] | None:
    return re.fullmatch(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(template)), path)


def _json(reply: Reply) -> _Response:
    return _Response(reply.status, reply.headers, reply.body)


def _text(status: HTTPStatus, kind: str, body: str) -> _Response:
    return _Response(status, http.HEADERS | {"Content-Type": f"{kind}; charset=utf-8"}, body)


def _report(error: Exception) -> None:
    _log.error("a request could not be answered", exc_info=error)
