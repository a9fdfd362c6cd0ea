"""The browser of one run. It costs nothing until a page needs it."""

import os
import shutil
import threading
from importlib.util import find_spec
from typing import TYPE_CHECKING, Self

from deltasync.errors import InvalidRequest

if TYPE_CHECKING:
    from deltasync.fetch.render.chromium import Chromium

PATH_SETTING = "DELTASYNC_CHROMIUM"
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")


class Browser:
    """Gives all batches and threads of a run the same Chromium, and ends it with the run."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._chromium: Chromium | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._chromium:
            self._chromium.close()

    def chromium(self) -> "Chromium":
        """Return the Chromium. Raises InvalidRequest if this machine has none."""
        with self._lock:
            if self._chromium is None:
                program = find_chromium()
                from deltasync.fetch.render.chromium import Chromium

                self._chromium = Chromium(program)
            return self._chromium


def find_chromium() -> str:
    """Return the path of Chromium. Raises InvalidRequest, with the fix, if it or Playwright is missing."""
    if find_spec("playwright") is None:
        raise InvalidRequest("`render` needs Playwright: pip install playwright")
    chosen = os.environ.get(PATH_SETTING)
    for name in (chosen,) if chosen else _PROGRAMS:
        path = shutil.which(name)
        if path:
            return path
    if chosen:
        raise InvalidRequest(f"{PATH_SETTING} is {chosen}, which is not a program that can be run")
    raise InvalidRequest(
        f"`render` needs Chromium or Chrome: put it on PATH, or its path in {PATH_SETTING}"
    )
