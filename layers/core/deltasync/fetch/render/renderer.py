"""Building the pages of one batch in the run's browser, from many threads at once."""

from dataclasses import replace
from typing import TYPE_CHECKING

from deltasync.errors import SourceError
from deltasync.fetch.fetchers import FetcherRouter
from deltasync.fetch.port import MIB, Fetched, FetchRequest
from deltasync.fetch.render.browser import Browser
from deltasync.fetch.render.port import Rendered, RenderLimits
from deltasync.fetch.render.resources import SharedResponses
from deltasync.identity.routes import resolve_with_route, route_of, without_route

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext

LIMITS = RenderLimits()


class Renderer:
    """Runs the scripts of fetched pages. All that they ask for goes through `fetcher`."""

    def __init__(self, browser: Browser, fetcher: FetcherRouter) -> None:
        self._browser = browser
        self._fetcher = fetcher
        self._shared = SharedResponses(fetcher)

    def fetch_shell(self, request: FetchRequest) -> Fetched:
        """Fetch a page as its server has it. One with hash routes is fetched once for all of them."""
        route = route_of(request.url)
        if not route:
            return self._fetcher.get(request)
        shell = self._shared.get(replace(request, url=without_route(request.url), validators=None))
        return replace(shell, url=shell.url + route)

    def render(self, request: FetchRequest, shell: Fetched) -> Rendered:
        """Build a page from the HTML that `request` brought. Raises SourceError and OutOfTime.

        `request.robots` says whether robots.txt binds the page's own requests.
        """
        chromium = self._browser.chromium()
        page = chromium.run(lambda profile: self._visit(profile, request, shell))
        for failure in page.failed:
            if not failure.may_be_routine:
                raise failure.as_error()
        if len(page.body) > request.max_bytes:
            message = f"the page's scripts built over {request.max_bytes / MIB:g} MiB of HTML"
            raise SourceError("too_large", message)
        return page

    async def _visit(
        self, profile: "BrowserContext", request: FetchRequest, shell: Fetched
    ) -> Rendered:
        from deltasync.fetch.render.relay import Relay
        from deltasync.fetch.render.visit import Visit

        route = route_of(request.url)
        relay = Relay(self._fetcher, self._shared, request, shell)
        visit = Visit(relay, LIMITS, lambda: self._fetcher.cancelled)
        try:
            snapshot = await visit.read(profile, shell.final_url + route)
        finally:
            relay.close()
        final_url = relay.document.final_url
        routes = [resolve_with_route(target, final_url) for target in snapshot.routes]
        return Rendered(
            outcome="content",
            reason=shell.reason,
            summary=shell.summary,
            url=shell.url,
            final_url=final_url,
            content_type="text/html; charset=utf-8",
            body=shell.scrub(snapshot.html.encode()),
            redirected=shell.redirected or final_url != shell.final_url,
            refreshed=shell.refreshed,
            routes=tuple(filter(None, routes)),
            failed=tuple(relay.traffic.failed),
            got_data=relay.traffic.got_data,
            data_paths=relay.traffic.data_paths,
            loaded=(relay.document.body, *relay.traffic.bodies),
        )
