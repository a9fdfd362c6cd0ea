"""Reading a response's body within a limit, however it was compressed."""

import io
from collections.abc import Iterator

from deltasync.errors import SourceError
from deltasync.fetch.codings import DECODERS
from deltasync.fetch.hop import RawResponse
from deltasync.fetch.port import KIB, MIB

# Any other word (`none`, `utf-8`) is a server's mistake, and browsers too read such a body as it is.
_UNREADABLE = {"compress", "x-compress", "dcb", "dcz"}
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
    is_compressed = headers.get("content-encoding", "").lower() in DECODERS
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
    decoders = [DECODERS[coding] for coding in reversed(codings) if coding in DECODERS]
    if len(decoders) > _MAX_CODINGS or _UNREADABLE.intersection(codings):
        message = "the server used a Content-Encoding that was not asked for"
        raise SourceError("bad_encoding", message)
    chunks = response.chunks
    for decode in decoders:
        chunks = decode(_limit_input(chunks, max_bytes))
    return chunks


def _limit_input(chunks: Iterator[bytes], max_bytes: int) -> Iterator[bytes]:
    """Bound the compressed input, which could otherwise go on for ever and inflate to nothing."""
    total_bytes = 0
    for chunk in filter(None, chunks):
        total_bytes += len(chunk)
        if total_bytes > max_bytes + MIB:
            raise _too_large(max_bytes)
        yield chunk
