"""Answering the requests of one tab, with what the fetcher brings."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus

from playwright.async_api import Error, Page, Request, Route

from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched, Fetcher, FetchRequest
from deltasync.fetch.render.resources import Ask, SharedResponses, fetch_request, is_html, may_read
from deltasync.fetch.render.traffic import Traffic
from deltasync.identity.routes import without_route
from deltasync.identity.urls import origin_of, resolve

_CONNECTIONS = 6
_FETCHED_TYPES = ("script", "xhr", "fetch")
_METHODS = ("GET", "HEAD", "POST")
# These describe the transfer, which is over, or would have the browser do more than read the body.
_WITHHELD_HEADERS = (
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "content-disposition",
    "content-security-policy",
    "refresh",
)


class Relay:
    """Stands between a tab and the fetcher. `document` is the page that the tab is on."""

    def __init__(
        self, fetcher: Fetcher, shared: SharedResponses, request: FetchRequest, shell: Fetched
    ) -> None:
        self._fetcher = fetcher
        self._shared = shared
        self._request = request
        self._threads = ThreadPoolExecutor(_CONNECTIONS)
        self._polling = asyncio.Lock()
        self._next_document: Fetched | None = shell  # fetched, and not yet given to the tab
        self.document = shell
        self.traffic = Traffic(shell.final_url)
        self.fatal: Exception | None = None  # what must end the visit

    async def attach(self, tab: Page) -> None:
        """Answer every request of a tab's profile from now on."""

        async def answer(route: Route) -> None:
            try:
                with suppress(Error):  # The page has given up the request, or is closed.
                    await self._answer(route, tab)
            except Exception as error:
                self.fatal = error

        await tab.context.route("**/*", answer)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _answer(self, route: Route, tab: Page) -> None:
        request = route.request
        if request.is_navigation_request() and request.frame == tab.main_frame:
            await self._navigate(route)
        elif request.resource_type == "stylesheet":
            # Styles add no text, but a bundler gives up on a script whose styles fail to load.
            await route.fulfill(content_type="text/css", body="")
        elif request.resource_type in _FETCHED_TYPES and request.method in _METHODS:
            await self._load_or_poll(route)
        else:
            await route.abort("blockedbyclient")

    async def _navigate(self, route: Route) -> None:
        """Give the tab its first page, or one that a script went on to."""
        document = self._next_document or await self._fetch_document(_ask(route.request))
        self._next_document = None
        if resolve(route.request.url, document.final_url) == document.final_url:
            self.document = document
            await route.fulfill(headers=_headers(document), body=document.body)
            return
        # The browser would follow a real redirect without asking, and so not at all.
        self._next_document = document
        target = json.dumps(document.final_url).replace("<", r"\u003c")
        script = f"<script>location.replace({target} + location.hash)</script>"
        await route.fulfill(content_type="text/html", body=script)

    async def _fetch_document(self, ask: Ask) -> Fetched:
        self.traffic.begin_loading(ask)
        try:
            document = await self._fetch(self._fetcher.get, ask)
            if not is_html(document):
                raise SourceError(
                    "bad_redirect", "that is not an HTML page: sync it by its own URL"
                )
        except SourceError as error:
            message = f"the page's scripts went on to {ask.url.partition('?')[0]}, and {error}"
            raise SourceError("request_failed", message, error.transient) from None
        finally:
            self.traffic.end_loading()
        return document

    async def _load_or_poll(self, route: Route) -> None:
        ask = _ask(route.request)
        if self.traffic.is_poll(ask):
            await self._poll(route, ask)
        else:
            await self._load(route, ask)

    async def _poll(self, route: Route, ask: Ask) -> None:
        self.traffic.open_polls += 1
        try:
            async with self._polling:  # so that polls cannot use up the host's rate
                await self._pass_on(route, ask, self._fetcher.get)
        finally:
            self.traffic.open_polls -= 1

    async def _load(self, route: Route, ask: Ask) -> None:
        get: Callable[[FetchRequest], Fetched]
        if route.request.resource_type == "script":
            get = self._shared.get_script
        elif self.traffic.was_asked(ask):
            get = self._fetcher.get  # The page may be expecting another answer by now.
        else:
            get = self._shared.get
        self.traffic.begin_loading(ask)
        try:
            await self._pass_on(route, ask, get)
        finally:
            self.traffic.end_loading()

    async def _pass_on(
        self, route: Route, ask: Ask, get: Callable[[FetchRequest], Fetched]
    ) -> None:
        is_data = route.request.resource_type != "script"
        try:
            response = await self._fetch(get, ask)
        except SourceError as error:
            self.traffic.note_failure(ask, error, is_data)
            await _refuse(route, error)
            return
        if is_data and not may_read(origin_of(self.document.final_url), response):
            if ask.method == "GET":  # Trackers post, and do not care for an answer.
                refusal = SourceError("cors", "that host does not let this site read the answer")
                self.traffic.note_failure(ask, refusal, is_data)
            await route.abort("accessdenied")
            return
        self.traffic.note_answer(ask, response, is_data)
        status = _status(response.reason) or HTTPStatus.OK
        await route.fulfill(status=status, headers=_headers(response), body=response.body)

    async def _fetch(self, get: Callable[[FetchRequest], Fetched], ask: Ask) -> Fetched:
        request = fetch_request(ask, origin_of(self.document.final_url), self._request)
        response = await asyncio.wrap_future(self._threads.submit(get, request))
        if response.outcome != "content":
            raise SourceError(response.reason, response.summary)
        return response


def _ask(request: Request) -> Ask:
    url = without_route(request.url)
    return Ask(url, request.method, request.headers, request.post_data_buffer)


def _headers(response: Fetched) -> dict[str, str]:
    headers = {"content-type": response.content_type or "text/html", **response.headers}
    return {name: value for name, value in headers.items() if name not in _WITHHELD_HEADERS}


def _status(reason: str) -> int | None:
    return int(reason.removeprefix("http_")) if reason.startswith("http_") else None


async def _refuse(route: Route, error: SourceError) -> None:
    """Tell the page of a failure, so that it can take its fallback."""
    status = _status(error.reason)
    if status and status >= HTTPStatus.BAD_REQUEST:
        await route.fulfill(status=status, body="")
    else:
        await route.abort("failed")
