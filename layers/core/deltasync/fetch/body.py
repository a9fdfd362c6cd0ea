"""Reading a response's body within a limit, however it was compressed."""

import io
import zlib
from collections.abc import Generator, Iterator

from deltasync.errors import SourceError
from deltasync.fetch.hop import RawResponse
from deltasync.fetch.port import KIB, MIB

_STEP_BYTES = 256 * KIB
_GZIP_MAGIC = b"\x1f\x8b"
_INFLATABLE = {"gzip", "x-gzip", "deflate"}
# Any other word (`none`, `utf-8`) is a server's mistake, and browsers too read such a body as it is.
_UNREADABLE = {"br", "zstd", "compress", "x-compress", "dcb", "dcz"}
_MAX_CODINGS = 2
_MAX_LENGTH_DIGITS = 20


def declared_bytes(headers: dict[str, str]) -> int | None:
    """Return the Content-Length, if there is a valid one."""
    length = headers.get("content-length", "")
    is_valid = length.isdecimal() and len(length) <= _MAX_LENGTH_DIGITS
    return int(length) if is_valid else None


def may_be_cut(headers: dict[str, str], body: bytes) -> bool:
    """Tell whether nothing but the end of the connection says that a body is whole."""
    has_length = declared_bytes(headers) is not None
    is_chunked = "chunked" in headers.get("transfer-encoding", "").lower()
    is_compressed = headers.get("content-encoding", "").lower() in _INFLATABLE
    if has_length or is_chunked or is_compressed:
        return False
    return not body[-KIB:].rstrip().lower().endswith(b"</html>")


def read_body(response: RawResponse, max_bytes: int, *, truncate: bool) -> bytes:
    """Return the decompressed body. One over `max_bytes` is refused, or with `truncate` is cut there."""
    declared = declared_bytes(response.headers) or 0
    if declared > max_bytes and not truncate:
        raise _too_large(max_bytes)
    # Unlike a join of pieces, this hands over its buffer without a second copy.
    body = io.BytesIO()
    for piece in _decompress(response, max_bytes):
        body.write(piece)
        if body.tell() > max_bytes:
            if not truncate:
                raise _too_large(max_bytes)
            body.truncate(max_bytes)
            break
    return body.getvalue()


def _too_large(max_bytes: int) -> SourceError:
    limit = f"{max_bytes // MIB} MiB" if max_bytes % MIB == 0 else f"{max_bytes} bytes"
    return SourceError("too_large", f"the response is larger than the limit of {limit}")


def _decompress(response: RawResponse, max_bytes: int) -> Iterator[bytes]:
    header = response.headers.get("content-encoding", "")
    codings = [word.strip() for word in header.lower().split(",")]
    layers = sum(coding in _INFLATABLE for coding in codings)
    if layers > _MAX_CODINGS or _UNREADABLE.intersection(codings):
        message = "the server used a Content-Encoding that was not asked for"
        raise SourceError("bad_encoding", message)
    chunks = response.chunks
    for _ in range(layers):
        chunks = _inflate(_limit_input(chunks, max_bytes))
    return chunks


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
        message = "the compressed response is damaged"
        raise SourceError("bad_encoding", message, transient=True) from None


def _inflate_member(data: bytes, source: Iterator[bytes]) -> Generator[bytes, None, bytes]:
    """Inflate the stream that starts with `data`, and return the input that is left after its end."""
    inflater = zlib.decompressobj(_window_bits(data))
    while not inflater.eof:
        # A step at a time, so that a bomb is stopped before it is in memory.
        piece = inflater.decompress(data, _STEP_BYTES)
        yield piece
        data = inflater.unconsumed_tail
        needs_input = not (piece or data or inflater.eof)
        if needs_input:
            data = next(source, b"")
            if not data:
                message = "the compressed response ended early"
                raise SourceError("truncated", message, transient=True)
    return inflater.unused_data


def _limit_input(chunks: Iterator[bytes], max_bytes: int) -> Iterator[bytes]:
    """Bound the compressed input, which could otherwise go on for ever and inflate to nothing."""
    total_bytes = 0
    for chunk in filter(None, chunks):
        total_bytes += len(chunk)
        if total_bytes > max_bytes + MIB:
            raise _too_large(max_bytes)
        yield chunk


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
