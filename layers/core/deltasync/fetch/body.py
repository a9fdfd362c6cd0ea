"""Reading a response's body within a limit, however it was compressed."""

import io
import zlib
from collections.abc import Iterable, Iterator

from deltasync.errors import SourceError
from deltasync.fetch.port import KIB, MIB

_STEP_BYTES = 256 * KIB
_GZIP_MAGIC = b"\x1f\x8b"
_INFLATABLE = {"gzip", "x-gzip", "deflate"}
# Any other word (`none`, `utf-8`) is a server's slip, and browsers too read such a body as it is.
_UNREADABLE = {"br", "zstd", "compress", "x-compress", "dcb", "dcz"}
_MAX_CODINGS = 2


def declared_bytes(headers: dict[str, str]) -> int | None:
    length = headers.get("content-length", "")
    return int(length) if length.isdecimal() and len(length) <= 20 else None


def read_body(
    chunks: Iterable[bytes], headers: dict[str, str], max_bytes: int, *, cut: bool = False
) -> bytes:
    """The decoded body. One of more than `max_bytes` is refused, or with `cut` is cut there."""
    if not cut and (declared_bytes(headers) or 0) > max_bytes:
        raise _too_large(max_bytes)
    body = (
        io.BytesIO()
    )  # Unlike a join of pieces, this hands over its buffer without a second copy.
    for piece in _decoded(chunks, headers.get("content-encoding", ""), max_bytes):
        body.write(piece)
        if body.tell() > max_bytes:
            if not cut:
                raise _too_large(max_bytes)
            body.truncate(max_bytes)
            break
    return body.getvalue()


def _too_large(max_bytes: int) -> SourceError:
    limit = f"{max_bytes // MIB} MiB" if max_bytes % MIB == 0 else f"{max_bytes} bytes"
    return SourceError("too_large", f"the response is larger than the limit of {limit}")


def _decoded(chunks: Iterable[bytes], content_encoding: str, max_bytes: int) -> Iterable[bytes]:
    words = [word.strip() for word in content_encoding.lower().split(",")]
    layers = sum(word in _INFLATABLE for word in words)
    if layers > _MAX_CODINGS or _UNREADABLE.intersection(words):
        raise SourceError(
            "bad_encoding", "the server used a Content-Encoding that was not asked for"
        )
    for _ in range(layers):
        chunks = _inflated(iter(chunks), max_bytes)
    return chunks


def _inflated(chunks: Iterator[bytes], max_bytes: int) -> Iterator[bytes]:
    """Inflates a step at a time, so that a bomb is stopped before it is in memory."""
    source = _capped(chunks, max_bytes)
    data = _filled(b"", source)
    try:
        while data:
            inflater = zlib.decompressobj(_window_bits(data))
            while not inflater.eof:
                piece = inflater.decompress(data, _STEP_BYTES)
                yield piece
                data = inflater.unconsumed_tail
                if not (piece or data or inflater.eof) and not (data := next(source, b"")):
                    raise SourceError(
                        "truncated", "the compressed response ended early", transient=True
                    )
            data = _filled(inflater.unused_data, source)
            if not data.startswith(
                _GZIP_MAGIC
            ):  # Another gzip member may follow; anything else is padding.
                break
    except zlib.error:
        raise SourceError(
            "bad_encoding", "the compressed response is damaged", transient=True
        ) from None


def _capped(chunks: Iterator[bytes], max_bytes: int) -> Iterator[bytes]:
    """Compressed input needs a limit of its own: it can go on for ever and inflate to nothing."""
    total_bytes = 0
    for chunk in filter(None, chunks):
        total_bytes += len(chunk)
        if total_bytes > max_bytes + MIB:
            raise _too_large(max_bytes)
        yield chunk


def _filled(data: bytes, source: Iterator[bytes]) -> bytes:
    """At least the two bytes that tell the formats apart, unless the input ends first."""
    while len(data) < 2 and (more := next(source, b"")):
        data += more
    return data


def _window_bits(start: bytes) -> int:
    """Servers send `deflate` both with and without its zlib header."""
    has_header = start.startswith(_GZIP_MAGIC) or (
        start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
    )
    return zlib.MAX_WBITS | 32 if has_header else -zlib.MAX_WBITS
