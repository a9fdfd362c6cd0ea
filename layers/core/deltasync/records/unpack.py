"""The bytes inside gzip and ZIP files, as streams that end at a bound."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from deltasync.errors import SourceError
from deltasync.records.errors import excerpt, malformed, not_records, truncated

# Opens a new stream over the same bytes, each time that it is called.
Opener = Callable[[], IO[bytes]]

MAX_UNPACKED_BYTES = 4 << 30
MIN_ALLOWED_BYTES = 64 << 20
MAX_RATIO = 200
_MAX_GZIP_LAYERS = 3
_GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_ENCRYPTED_FLAG = 1
_BUFFER_BYTES = 1 << 16
_DAMAGE_ERRORS = (
    OSError,
    ValueError,
    OverflowError,
    NotImplementedError,
    zlib.error,
    zipfile.BadZipFile,
)


def unpack(body: bytes, member: str | None) -> Opener:
    """Return an opener for the data in a body, inside any ZIP member and layers of gzip."""
    max_bytes = _max_unpacked_bytes(body)
    opener: Opener = partial(io.BytesIO, body)
    if body.startswith(ZIP_MAGIC):
        opener = partial(_open_bounded, _member_opener(body, member), max_bytes)
    elif member:
        start = excerpt(body[:80].decode("latin-1"))
        raise not_records(f"`member` needs a ZIP file, and this starts with {start}")
    for _ in range(_MAX_GZIP_LAYERS):
        if opener().read(len(_GZIP_MAGIC)) != _GZIP_MAGIC:
            break
        opener = partial(_open_bounded, partial(_gunzip, opener), max_bytes)
    return opener


def open_zip(body: bytes) -> zipfile.ZipFile:
    try:
        with _reporting_damage():
            return zipfile.ZipFile(io.BytesIO(body))
    except SourceError:
        raise truncated("the ZIP has no readable list of members at its end") from None


def check_members(body: bytes) -> None:
    """Refuse a ZIP that a library could not safely unpack whole.

    The declared sizes can be trusted, since zipfile reads no further.
    """
    members = open_zip(body).infolist()
    for entry in members:
        _check_readable(entry)
    max_bytes = _max_unpacked_bytes(body)
    if sum(entry.file_size for entry in members) > max_bytes:
        raise _unpacks_too_far(max_bytes)


def _max_unpacked_bytes(body: bytes) -> int:
    return min(MAX_UNPACKED_BYTES, max(MIN_ALLOWED_BYTES, MAX_RATIO * len(body)))


def _unpacks_too_far(max_bytes: int) -> SourceError:
    limit = f"{max_bytes >> 20:,} MiB, the limit for its size"
    return SourceError(
        "too_large", f"the file unpacks to more than {limit}: use an uncompressed one"
    )


def _gunzip(opener: Opener) -> Any:
    return gzip.GzipFile(fileobj=opener())


def _member_opener(body: bytes, wanted: str | None) -> Opener:
    archive = open_zip(body)
    data_files = [entry for entry in archive.infolist() if _is_data(entry.filename)]
    entry = _choose_member(data_files, wanted)
    _check_readable(entry)
    return partial(archive.open, entry)


def _check_readable(entry: zipfile.ZipInfo) -> None:
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise not_records(
            f"{excerpt(entry.filename)} is encrypted: use a ZIP file without a password"
        )
    # zipfile expands bzip2 and LZMA without a bound on each step.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise not_records(
            f"{excerpt(entry.filename)} is not packed with Deflate, the one method that is read"
        )


def _is_data(name: str) -> bool:
    """Tell a member with data from a folder, a hidden file or what macOS adds."""
    base = name.rpartition("/")[2]
    return bool(base) and not base.startswith(".") and not name.startswith("__MACOSX/")


def _choose_member(entries: list[zipfile.ZipInfo], wanted: str | None) -> zipfile.ZipInfo:
    """Find a member by its exact name; else in any letter case; else in any folder."""
    names = [entry.filename.replace("\\", "/") for entry in entries]
    if wanted is None and "[Content_Types].xml" in names:
        raise not_records(
            "this is an Office document: an .xlsx workbook is read if `format` is left out, "
            "but an .xlsb or any other kind is not"
        )
    tests: list[Callable[[str], bool]] = [
        lambda name: wanted in (None, name),
        lambda name: name.casefold() == str(wanted).casefold(),
        lambda name: name.casefold().endswith(f"/{wanted}".casefold()),
    ]
    for test in tests:
        found = [entry for entry, name in zip(entries, names, strict=True) if test(name)]
        if len(found) == 1:
            return found[0]
    problem = f"no single member called {wanted!r}" if wanted else f"{len(names)} members"
    raise not_records(f"the ZIP has {problem}: set `member` to one of {excerpt(names)}")


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise truncated("the compressed data ends early") from None
    except _DAMAGE_ERRORS as error:
        raise malformed(f"the compressed data is damaged: {excerpt(str(error))}") from None


def _open_bounded(opener: Opener, max_bytes: int) -> IO[bytes]:
    with _reporting_damage():
        return io.BufferedReader(_UnpackedStream(opener(), max_bytes), _BUFFER_BYTES)


class _UnpackedStream(io.RawIOBase):
    """A stream that fails once it has given more than `max_bytes`."""

    def __init__(self, stream: IO[bytes], max_bytes: int) -> None:
        self._stream = stream
        self._max_bytes = max_bytes
        self._read_bytes = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _reporting_damage():
            data = self._stream.read(len(buffer))
        self._read_bytes += len(data)
        if self._read_bytes > self._max_bytes:
            raise _unpacks_too_far(self._max_bytes)
        buffer[: len(data)] = data
        return len(data)
