"""Undoing a Content-Encoding in small steps, so that a bomb is stopped before it is in memory.

Each decoder takes and yields pieces, and fails if its input ends before the format says that it does.
"""

import zlib
from collections.abc import Callable, Generator, Iterator

from deltasync.errors import SourceError
from deltasync.fetch.port import KIB

_STEP_BYTES = 256 * KIB
# zstandard has no bound on a call's output, but four bytes give at most 128 KiB, so these give 4 MiB.
_ZSTD_INPUT_STEP_BYTES = 128
_GZIP_MAGIC = b"\x1f\x8b"


def _inflate(source: Iterator[bytes]) -> Iterator[bytes]:
    """Inflate one layer of compression, which in gzip may have several members."""
    data = _read_magic(b"", source)
    try:
        while data:
            rest = yield from _inflate_member(data, source)
            data = _read_magic(rest, source)
            if not data.startswith(_GZIP_MAGIC):
                break  # Anything but another member is padding.
    except zlib.error:
        raise _damaged() from None


def _inflate_member(data: bytes, source: Iterator[bytes]) -> Generator[bytes, None, bytes]:
    """Inflate the stream that starts with `data`, and return the input that is left after its end."""
    inflater = zlib.decompressobj(_window_bits(data))
    while not inflater.eof:
        piece = inflater.decompress(data, _STEP_BYTES)
        yield piece
        data = inflater.unconsumed_tail
        needs_input = not (piece or data or inflater.eof)
        if needs_input:
            data = next(source, b"")
            if not data:
                raise _ended_early()
    return inflater.unused_data


def _read_magic(data: bytes, source: Iterator[bytes]) -> bytes:
    """Extend `data` to the two bytes that tell the formats apart, unless the input ends first."""
    while len(data) < len(_GZIP_MAGIC):
        more = next(source, b"")
        if not more:
            break
        data += more
    return data


def _window_bits(start: bytes) -> int:
    """Return zlib's setting for this stream. Servers send `deflate` with and without its header."""
    has_gzip_header = start.startswith(_GZIP_MAGIC)
    has_zlib_header = start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
    if has_gzip_header or has_zlib_header:
        return zlib.MAX_WBITS | 32
    return -zlib.MAX_WBITS


def _decode_brotli(source: Iterator[bytes]) -> Iterator[bytes]:
    import brotli

    decoder = brotli.Decompressor()
    has_begun = False
    try:
        for data in source:
            has_begun = True
            piece = decoder.process(data, output_buffer_limit=_STEP_BYTES)
            while piece:
                yield piece
                if decoder.is_finished():
                    break
                piece = decoder.process(b"", output_buffer_limit=_STEP_BYTES)
    except brotli.error:
        raise _damaged() from None
    if has_begun and not decoder.is_finished():
        raise _ended_early()


def _decode_zstd(source: Iterator[bytes]) -> Iterator[bytes]:
    """Decode frame after frame. zstandard's stream reader would accept half of one."""
    import zstandard

    decoder = zstandard.ZstdDecompressor()
    frame = None
    try:
        for data in _slices(source, _ZSTD_INPUT_STEP_BYTES):
            while data:
                frame = frame or decoder.decompressobj()
                yield frame.decompress(data)
                data = frame.unused_data
                if frame.eof:
                    frame = None
    except zstandard.ZstdError:
        raise _damaged() from None
    if frame:
        raise _ended_early()


def _slices(source: Iterator[bytes], max_bytes: int) -> Iterator[bytes]:
    for data in source:
        for start in range(0, len(data), max_bytes):
            yield data[start : start + max_bytes]


def _damaged() -> SourceError:
    return SourceError("bad_encoding", "the compressed response is damaged", transient=True)


def _ended_early() -> SourceError:
    return SourceError("truncated", "the compressed response ended early", transient=True)


DECODERS: dict[str, Callable[[Iterator[bytes]], Iterator[bytes]]] = {
    "gzip": _inflate,
    "x-gzip": _inflate,
    "deflate": _inflate,
    "br": _decode_brotli,
    "zstd": _decode_zstd,
}
