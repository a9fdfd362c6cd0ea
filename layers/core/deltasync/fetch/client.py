"""Sending one hop through httpx, and naming the ways in which that can fail."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager

import httpcore
import httpx

from deltasync.errors import SourceError
from deltasync.fetch.deadlines import ResponseDeadline
from deltasync.fetch.dialer import Exchange, current_exchange
from deltasync.fetch.hop import HopRequest, RawResponse, decode_headers, set_cookies
from deltasync.fetch.port import FetchSettings
from deltasync.fetch.transport import BorrowedTransport, GuardedTransport


def _is_outside_a_fetch(record: logging.LogRecord) -> bool:
    return current_exchange.get(None) is None


# httpcore logs response headers, with their cookies and any secret that a server echoes. Requests
# that the rest of the program makes are logged as usual.
logging.getLogger("httpcore.http11").addFilter(_is_outside_a_fetch)


class HopClient:
    """Hands requests straight to an httpx transport.

    `httpx.Client` would add only what a hop must not have: cookies, a log line with the URL's secrets,
    and a check of `Location` that refuses URLs which browsers accept.
    """

    def __init__(self, settings: FetchSettings) -> None:
        self._transport: httpx.BaseTransport
        if settings.transport is None:
            self._transport = GuardedTransport(settings)
        else:
            self._transport = BorrowedTransport(settings.transport, settings)
        self._timeout = httpx.Timeout(settings.limits.silence_s, connect=settings.limits.connect_s)

    @contextmanager
    def send(self, request: HopRequest, deadline: ResponseDeadline) -> Iterator[RawResponse]:
        """Send a request and yield its response. Any failure, also of the body, is a SourceError."""
        response = None
        token = current_exchange.set(Exchange(request, deadline))
        try:
            outgoing = httpx.Request(
                request.method,
                request.url,
                headers=request.headers,
                content=request.body,
                extensions={"timeout": self._timeout.as_dict()},
            )
            response = self._transport.handle_request(outgoing)
            with closing(response):
                headers = decode_headers(response.headers.raw)
                cookies = set_cookies(response.headers.raw)
                chunks = _raw_chunks(response, deadline)
                yield RawResponse(response.status_code, headers, chunks, cookies)
        except (httpx.InvalidURL, httpx.HTTPError, httpcore.ProtocolError, OSError) as error:
            # The library's message is left out: it can quote the server, which can quote a secret.
            raise _failure(error, request, in_body=response is not None) from None
        finally:
            current_exchange.reset(token)

    def close(self) -> None:
        """Close the connections, and interrupt the requests that are in flight."""
        self._transport.close()


def _raw_chunks(response: httpx.Response, deadline: ResponseDeadline) -> Iterator[bytes]:
    """Yield the body as it was sent. httpx would inflate it without a bound, and accept half a gzip."""
    assert isinstance(response.stream, httpx.SyncByteStream)
    for chunk in response.stream:
        deadline.received_bytes += len(chunk)
        deadline.check()
        yield chunk


def _failure(error: Exception, request: HopRequest, *, in_body: bool) -> SourceError:
    if isinstance(error, httpx.InvalidURL):
        return SourceError("bad_url", "the transport cannot send this URL")
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return SourceError("connect", f"could not connect to {request.hostname}", transient=True)
    if isinstance(error, httpx.TimeoutException | TimeoutError):
        return SourceError("timeout", "the server stopped answering", transient=True)
    if in_body:
        message = "the connection ended before the whole response had come"
        return SourceError("truncated", message, transient=True)
    message = "the server hung up, or did not answer in HTTP"
    return SourceError("disconnected", message, transient=True)
