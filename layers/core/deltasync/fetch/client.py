"""Sending one hop through httpx, and naming the ways in which that can fail."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.cookiejar import CookieJar

import httpcore
import httpx

from deltasync.errors import SourceError
from deltasync.fetch.deadlines import ResponseDeadline
from deltasync.fetch.dialer import Exchange, current_exchange
from deltasync.fetch.hop import HopRequest, RawResponse, decode_headers
from deltasync.fetch.port import FetchSettings
from deltasync.fetch.transport import BorrowedTransport, GuardedTransport

_HEADERS_EXTENSION = "deltasync.headers"


def _is_outside_a_fetch(record: logging.LogRecord) -> bool:
    return current_exchange.get(None) is None


def _has_no_secret_in_flight(record: logging.LogRecord) -> bool:
    exchange = current_exchange.get(None)
    return exchange is None or not exchange.request.carries_secret


# httpx logs every URL, with any secret in its query. httpcore logs response headers, where a server
# may echo one. Requests that the rest of the program makes are logged as usual.
logging.getLogger("httpx").addFilter(_is_outside_a_fetch)
logging.getLogger("httpcore.http11").addFilter(_has_no_secret_in_flight)


class HopClient:
    """An httpx client that follows no redirect, keeps no cookie and takes no proxy or netrc."""

    def __init__(self, settings: FetchSettings) -> None:
        self._transport: httpx.BaseTransport
        if settings.transport is None:
            self._transport = GuardedTransport(settings)
        else:
            self._transport = BorrowedTransport(settings.transport, settings)
        self._client = httpx.Client(
            transport=self._transport,
            timeout=httpx.Timeout(settings.limits.silence_s, connect=settings.limits.connect_s),
            trust_env=False,
            follow_redirects=False,
            cookies=_NoCookies(),
            event_hooks={"response": [_set_headers_aside]},
        )

    @contextmanager
    def send(self, request: HopRequest, deadline: ResponseDeadline) -> Iterator[RawResponse]:
        """Send a request and yield its response. Any failure, also of the body, is a SourceError."""
        response = None
        token = current_exchange.set(Exchange(request, deadline))
        try:
            # Unlike `Client.build_request`, this adds no header to ours but the body's length.
            outgoing = httpx.Request(
                request.method, request.url, headers=request.headers, content=request.body
            )
            response = self._client.send(outgoing, stream=True)
            with closing(response):
                headers = response.extensions[_HEADERS_EXTENSION]
                yield RawResponse(response.status_code, headers, _raw_chunks(response, deadline))
        except (httpx.InvalidURL, httpx.HTTPError, httpcore.ProtocolError, OSError) as error:
            # The library's message is left out: it can quote the server, which can quote a secret.
            raise _failure(error, request, in_body=response is not None) from None
        finally:
            current_exchange.reset(token)

    def close(self) -> None:
        """Close the connections, and interrupt the requests that are in flight."""
        # The client stays open. Closed, it would raise RuntimeError in a thread that is about to send.
        self._transport.close()


class _NoCookies(CookieJar):
    def extract_cookies(self, response: object, request: object) -> None:
        """Ignore the cookies that a response sets."""


def _set_headers_aside(response: httpx.Response) -> None:
    """Keep the headers for the fetcher, and hide `Location` from httpx.

    httpx parses that header even when it follows no redirect, and refuses URLs that browsers accept.
    """
    response.extensions[_HEADERS_EXTENSION] = decode_headers(response.headers.raw)
    response.headers.pop("location", None)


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
