"""A Chromium with no network, which any thread may use, and which is started again if it dies."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from playwright.async_api import Browser, BrowserContext, Playwright, async_playwright

from deltasync.errors import OutOfTime, SourceError

T = TypeVar("T")

TABS = 4
_TRIES = 2  # Another tab may be what killed the browser.
_CLOSE_S = 10
# Pages load more as they scroll into view, so the window is tall enough to show most pages whole.
_WINDOW_WIDTH = 1280
_WINDOW_HEIGHT = 10_000

# Interception alone misses prefetches, preconnects, WebSockets and the browser's own calls.
_NO_NETWORK = (
    # Every connection starts at this resolver, even one to an IP address, and it never asks DNS.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    # Only WebRTC's UDP goes round the resolver. Chrome and its headless shell each know one of these.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
# This list replaces Playwright's own.
_UNWANTED_FEATURES = (
    "MediaRouter",  # searches the local network by multicast
    "HttpsUpgrades",
    "HttpsFirstBalancedModeAutoEnable",
    "OptimizationHints",
    "PaintHolding",
    # Each profile would start a process for its unseen address bar, and a spare one.
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    "SpareRendererForSitePerProcess",
)
_LESS_WORK = (
    "--disable-gpu",
    "--blink-settings=imagesEnabled=false",
    f"--disable-features={','.join(_UNWANTED_FEATURES)}",
)
# The rest of the environment holds secrets, and the browser runs strangers' code.
_INHERITED = (
    "PATH",
    "HOME",
    "TMPDIR",
    "LD_LIBRARY_PATH",
    "XDG_RUNTIME_DIR",
    "SYSTEMROOT",
    "LOCALAPPDATA",
    "TEMP",
)


class Chromium:
    """Owns the one thread on which Playwright may be called."""

    def __init__(self, program: str) -> None:
        self._program = program
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._start_failure: str | None = None
        self._starting = asyncio.Lock()
        self._tabs = asyncio.Semaphore(TABS)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="chromium", daemon=True)
        self._thread.start()

    def run(self, work: Callable[[BrowserContext], Awaitable[T]]) -> T:
        """Do work in a profile of its own, and again if the browser fails. Raises SourceError and OutOfTime."""
        return asyncio.run_coroutine_threadsafe(self._run(work), self._loop).result()

    def close(self) -> None:
        """End the browser and the thread."""
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _run(self, work: Callable[[BrowserContext], Awaitable[T]]) -> T:
        async with self._tabs:
            for _ in range(_TRIES):
                try:
                    return await _in_new_profile(await self._running(), work)
                except (SourceError, OutOfTime):
                    raise
                except Exception as error:  # Playwright raises a bare one if its driver dies.
                    cause = _first_line(error)
        message = f"the browser crashed on this page, or ran out of memory: {cause}"
        raise SourceError("browser_failed", message, transient=True, attempts=_TRIES)

    async def _running(self) -> Browser:
        """Return the browser, starting one if there is none that answers."""
        async with self._starting:
            if self._browser and await _answers(self._browser):
                return self._browser
            await self._stop()
            if self._start_failure is None:
                try:
                    self._browser = await self._start()
                    return self._browser
                except Exception as error:
                    self._start_failure = _first_line(error)
            problem = f"{self._program} did not start ({self._start_failure})"
            fix = "check that this user can run it with --headless, and with its sandbox"
            raise SourceError("browser_failed", f"{problem}: {fix}", transient=True)

    async def _start(self) -> Browser:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        self._playwright = await async_playwright().start()
        return await self._playwright.chromium.launch(
            executable_path=self._program,
            args=[*_NO_NETWORK, *_LESS_WORK],
            env={name: os.environ[name] for name in _INHERITED if name in os.environ},
            chromium_sandbox=not is_root,  # As root it does not start with one.
            handle_sigint=False,  # The run ends it, so that Ctrl-C does not look like a crash.
        )

    async def _stop(self) -> None:
        if self._playwright:
            await _tidy_up(self._playwright.stop())  # which ends its browser
        self._playwright = None
        self._browser = None

    async def _close(self) -> None:
        await self._stop()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)


async def _in_new_profile(browser: Browser, work: Callable[[BrowserContext], Awaitable[T]]) -> T:
    # With nothing left by other pages, and a fixed locale, a page reads the same on every run and machine.
    context = await browser.new_context(
        service_workers="block",
        accept_downloads=False,
        viewport={"width": _WINDOW_WIDTH, "height": _WINDOW_HEIGHT},
        locale="en-US",
        timezone_id="UTC",
        reduced_motion="reduce",
    )
    try:
        return await work(context)
    finally:
        await _tidy_up(context.close())


async def _answers(browser: Browser) -> bool:
    """Tell whether a browser is alive. `is_connected` stays true if it hangs, or if the driver dies."""
    try:
        async with asyncio.timeout(_CLOSE_S):
            session = await browser.new_browser_cdp_session()
            await session.detach()
    except Exception:
        return False
    return True


async def _tidy_up(closing: Awaitable[None]) -> None:
    with suppress(Exception):  # It is dead already.
        await asyncio.wait_for(closing, _CLOSE_S)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__
