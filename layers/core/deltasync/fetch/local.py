"""Reading the files of one local source.

This fetcher is not in the router's table. Only the tasks of a `file://` source are given one, and it reaches
nothing but that source's own file or folder.
"""

import os
import stat
from functools import cached_property
from pathlib import Path
from typing import Any

from deltasync.clock import Clock
from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch.port import MIB, Fetched, FetchOutcome, FetchRequest, Validators
from deltasync.identity.files import escape, path_of, unescape
from deltasync.model.source import Source

# How long two writes can be apart and still get the same time. FAT counts in steps of two seconds. File systems that
# keep fractions take them from a clock that ticks every 16 ms at the slowest.
COARSE_TICK_S = 2.1
FINE_TICK_S = 0.05


class FileFetcher:
    """A `Fetcher` of one local source. A missing file is a failure: only its folder's listing can remove it."""

    def __init__(self, source: Source, clock: Clock) -> None:
        self._source = source
        self._clock = clock
        self._cancelled = False

    def get(self, request: FetchRequest, /) -> Fetched:
        if self._cancelled:
            raise OutOfTime
        path = self._path_for(request.url)
        known = request.validators(request.url) if request.validators else None
        try:
            if known and known.etag == _stamp(path.stat()):
                return _answer("unchanged", request.url, known)
            return self._read(path, request)
        except OSError as error:
            raise file_error(error) from None

    def sitemaps(self, origin: str) -> list[str]:
        return []

    def export_hosts(self) -> dict[str, Any]:
        return {}

    def cancel(self) -> None:
        self._cancelled = True

    @cached_property
    def _root(self) -> Path:
        """The source's own path, which may be a link, since its user chose it."""
        return Path(os.path.realpath(path_of(self._source.url)))

    def _path_for(self, url: str) -> Path:
        if url == own_file_url(self._source):
            return self._root
        prefix = folder_url(self._source)
        relative = unescape(url.removeprefix(prefix))
        if not url.startswith(prefix) or relative.startswith("/") or "\0" in relative:
            raise _outside()
        return self._root / relative

    def _read(self, path: Path, request: FetchRequest) -> Fetched:
        # The listing has no links, but one may have taken a file's or a folder's place since.
        if os.path.realpath(path) != str(path):
            raise _outside()
        started_s = self._clock.now()
        with open(path, "rb", opener=_open_without_waiting) as file:
            before = os.fstat(file.fileno())
            if not stat.S_ISREG(before.st_mode):
                raise SourceError("file_unreadable", "it is not a regular file")
            if before.st_size > request.max_bytes:
                limit = f"{request.max_bytes // MIB:,} MiB"
                raise SourceError("too_large", f"the file is over {limit}: split or exclude it")
            body = file.read(before.st_size)
            after = os.fstat(file.fileno())
        if _stamp(after) != _stamp(before):
            raise SourceError("file_changing", "it was written to while it was read: sync again")
        etag = _stamp(before) if _has_settled(before, started_s) else None
        return _answer("content", request.url, Validators(etag), body)


def folder_url(source: Source) -> str:
    """Return what the URLs of a folder's files begin with."""
    return source.base_url or source.url.removesuffix("/") + "/"


def own_file_url(source: Source) -> str:
    """Return the URL under which a source that is one file has its chunks."""
    if source.base_url:
        return source.base_url + escape(path_of(source.url).name)
    return source.url


def file_error(error: OSError) -> SourceError:
    """Describe why a file or folder could not be read."""
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        fix = "check the path, or `forget` the source if it is gone for good"
        return SourceError("file_missing", f"there is no such file or folder: {fix}")
    return SourceError("file_unreadable", f"it cannot be read: {error.strerror}")


def _stamp(status: os.stat_result) -> str:
    """Return a value that a write changes. `ctime` gives away a program that sets `mtime` back."""
    return f"{status.st_size:x}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}-{status.st_ino:x}"


def _has_settled(status: os.stat_result, now_s: float) -> bool:
    """Tell whether any later write must change the stamp. One within the same tick of the clock would not."""
    keeps_fractions = status.st_ctime_ns % 10**9 != 0
    tick_s = FINE_TICK_S if keeps_fractions else COARSE_TICK_S
    return now_s - max(status.st_mtime, status.st_ctime) > tick_s


def _open_without_waiting(path: str, flags: int) -> int:
    """Open a file. A named pipe would otherwise block until someone writes to it."""
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW)


def _outside() -> SourceError:
    return SourceError("file_unreadable", "it is a link, or lies outside the source's folder")


def _answer(outcome: FetchOutcome, url: str, validators: Validators, body: bytes = b"") -> Fetched:
    return Fetched(
        outcome=outcome,
        reason=f"file_{outcome}",
        summary="the file was read" if outcome == "content" else "the file is unchanged",
        url=url,
        final_url=url,
        validators=validators,
        body=body,
    )
