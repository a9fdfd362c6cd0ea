"""One page in one tab: opening it, waiting until it settles, and taking its HTML."""

import asyncio
from collections.abc import Callable
from importlib.resources import files
from typing import Any, NamedTuple

from playwright.async_api import BrowserContext, Error, Page

from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch.port import MIB
from deltasync.fetch.render.port import RenderLimits
from deltasync.fetch.render.relay import Relay

_IN_PAGE = files("deltasync.fetch.render").joinpath("in_page.js").read_text(encoding="utf-8")
_NAVIGATED = "Execution context was destroyed"


class BuiltPage(NamedTuple):
    html: str
    routes: list[str]  # the targets of the links that look like hash routes


class _Probe(NamedTuple):
    changed: bool  # the text is not that of the last probe
    busy: bool  # the page has a short timer running, or is not parsed yet
    blank: bool  # it shows nothing, or only that it is loading


class Visit:
    """Takes one tab through a page."""

    def __init__(
        self, relay: Relay, limits: RenderLimits, is_cancelled: Callable[[], bool]
    ) -> None:
        self._relay = relay
        self._limits = limits
        self._is_cancelled = is_cancelled

    async def read(self, profile: BrowserContext, url: str) -> BuiltPage:
        """Return a page as it is once it has settled. Raises SourceError, OutOfTime and Playwright's errors."""
        self._check()
        try:
            async with asyncio.timeout(self._limits.page_s):
                await profile.add_init_script(_IN_PAGE)
                tab = await profile.new_page()
                await self._relay.attach(tab)
                await tab.goto(url, wait_until="commit", timeout=0)
                await self._settle(tab)
                return BuiltPage(**await self._call(tab, "snapshot"))
        except TimeoutError:
            raise _unsettled(f"was still loading after {self._limits.page_s:g} s") from None

    async def _settle(self, tab: Page) -> None:
        """Wait until nothing loads and the text is still. A page that only polls or ticks is taken as it is."""
        limits = self._limits
        traffic = self._relay.traffic
        loop = asyncio.get_running_loop()
        loaded_s = loop.time()
        quiet_probes = 0
        while quiet_probes < limits.quiet_probes:
            await asyncio.sleep(limits.probe_s)
            probe = await self._probe(tab)
            if probe.changed:
                traffic.note_new_text()
            if traffic.was_loading():
                loaded_s = loop.time()
                quiet_probes = 0
            elif probe.changed or probe.busy or probe.blank or traffic.open_polls:
                quiet_probes = 0
                if loop.time() - loaded_s > self._patience_s(probe):
                    return
            else:
                quiet_probes += 1

    def _patience_s(self, probe: _Probe) -> float:
        # A failed request is the likely reason why a page is blank, and waiting will not fill it.
        may_yet_fill = probe.blank and not self._relay.traffic.failed
        return self._limits.blank_s if may_yet_fill else self._limits.restless_s

    async def _probe(self, tab: Page) -> _Probe:
        try:
            return _Probe(**await self._call(tab, "probe"))
        except Error as error:
            if _NAVIGATED not in error.message:
                raise
            return _Probe(changed=True, busy=True, blank=True)

    async def _call(self, tab: Page, function: str) -> Any:
        """Call a function of `in_page.js`."""
        calling = asyncio.ensure_future(tab.evaluate(f"__deltasync.{function}()"))
        loop = asyncio.get_running_loop()
        free_s = loop.time()
        try:
            while not calling.done():
                await asyncio.wait([calling], timeout=self._limits.probe_s)
                self._check()
                # A tab does not answer while it waits for a page.
                if self._relay.traffic.is_loading:
                    free_s = loop.time()
                if loop.time() - free_s > self._limits.stuck_s:
                    raise _unsettled(f"ran one script for over {self._limits.stuck_s:g} s")
            return calling.result()
        finally:
            calling.cancel()

    def _check(self) -> None:
        """Raise whatever ends the visit early."""
        if self._is_cancelled():
            raise OutOfTime
        if self._relay.fatal:
            raise self._relay.fatal
        if self._relay.traffic.count > self._limits.requests:
            raise _unsettled(f"made over {self._limits.requests:,} requests")
        if self._relay.traffic.received_bytes > self._limits.received_bytes:
            raise _unsettled(f"loaded over {self._limits.received_bytes // MIB} MiB")


def _unsettled(what: str) -> SourceError:
    fix = "sync the data that it loads instead, or leave it out with `exclude`"
    return SourceError("render_timeout", f"the page {what}: {fix}", transient=True)
