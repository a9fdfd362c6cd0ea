"""The real wire: kept-alive HTTP/1.1 connections, made only to addresses that the policy admits.

It uses httpcore, the layer under httpx, because httpx itself offers no say in the address that is dialled.
"""

import logging
import os
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, zip_longest
from typing import NamedTuple

import httpcore

from deltasync.errors import SourceError
from deltasync.fetch import wire
from deltasync.fetch.deadlines import ResponseDeadline
from deltasync.fetch.guard import Address, AddressPolicy
from deltasync.fetch.port import Limits
from deltasync.fetch.sockets import Stream, tls_context
from deltasync.identity.urls import origin_of

_MAX_IDLE_CONNECTIONS = 64
_MAX_ADDRESSES = 4
_BROKEN = (OSError, httpcore.ProtocolError)

# httpcore's debug log quotes response headers, where a server may echo a secret.
_secret_in_flight = ContextVar("secret_in_flight", default=False)
logging.getLogger("httpcore.http11").addFilter(lambda _: not _secret_in_flight.get())


class _Connection(NamedTuple):
    key: tuple[str, bool]
    stream: Stream
    http: httpcore.HTTP11Connection


class Network:
    def __init__(
        self, policy: AddressPolicy, resolver: wire.Resolver | None, limits: Limits
    ) -> None:
        self._policy, self._resolver, self._limits = (
            policy,
            resolver or wire.system_resolver,
            limits,
        )
        self._lock = threading.Lock()
        self._idle: list[_Connection] = []
        self._streams: set[Stream] = set()
        self._closed = False

    @contextmanager
    def send(
        self, request: wire.Request, allowance: ResponseDeadline
    ) -> Iterator[wire.RawResponse]:
        connection, token = None, _secret_in_flight.set(request.carries_secret)
        try:
            connection, response = self._start(request, allowance)
            try:
                yield wire.RawResponse(response.status, response.headers, response.iter_stream())
            finally:
                response.close()
                self._release(connection)
        except TimeoutError:
            raise wire.timed_out() from None
        except _BROKEN:
            raise wire.broken_off(in_body=connection is not None) from None
        finally:
            _secret_in_flight.reset(token)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, []
            for stream in self._streams:
                stream.interrupt()
        for connection in idle:
            self._discard(connection.stream)

    def _start(
        self, request: wire.Request, allowance: ResponseDeadline
    ) -> tuple[_Connection, httpcore.Response]:
        origin = origin_of(request.url)
        url = httpcore.URL(
            scheme=b"https" if request.tls else b"http",
            host=request.name,
            port=request.port,
            target=request.url[len(origin) :],
        )
        outgoing = httpcore.Request(b"GET", url, headers=request.headers)
        # A connection that was admitted for plain requests may be to a public address, unfit for a secret.
        key = (origin, request.exposes_secret)
        if connection := self._reuse(key):
            try:
                return connection, self._ask(connection, outgoing, allowance)
            except _BROKEN as error:
                # A server may close an idle connection just as it is used. That is no failure of the URL.
                if allowance.received_bytes or isinstance(error, TimeoutError):
                    raise
        stream = self._dial(request, allowance)
        connection = _Connection(key, stream, httpcore.HTTP11Connection(url.origin, stream))
        return connection, self._ask(connection, outgoing, allowance)

    def _ask(
        self, connection: _Connection, request: httpcore.Request, allowance: ResponseDeadline
    ) -> httpcore.Response:
        connection.stream.allowance = allowance
        try:
            return connection.http.handle_request(request)
        except BaseException:
            self._discard(connection.stream)
            raise

    def _reuse(self, key: tuple[str, bool]) -> _Connection | None:
        with self._lock:
            index = next(
                (i for i in reversed(range(len(self._idle))) if self._idle[i].key == key), None
            )
            if index is None:
                return None
            connection = self._idle.pop(index)
        if connection.stream.has_input():
            self._discard(connection.stream)
            return None
        return connection

    def _release(self, connection: _Connection) -> None:
        with self._lock:
            if connection.http.is_idle() and not self._closed:
                self._idle.append(connection)
                if len(self._idle) <= _MAX_IDLE_CONNECTIONS:
                    return
                connection = self._idle.pop(0)
        self._discard(connection.stream)

    def _discard(self, stream: Stream) -> None:
        with self._lock:
            self._streams.discard(stream)
        stream.close()

    def _dial(self, request: wire.Request, allowance: ResponseDeadline) -> Stream:
        addresses = _alternating(wire.admitted_addresses(request, self._policy, self._resolver))[
            :_MAX_ADDRESSES
        ]
        for address in addresses:
            try:
                return self._open(
                    address, request, allowance, self._limits.connect_s / len(addresses)
                )
            except OSError as error:
                failure = _dial_failure(request, error)
        raise failure

    def _open(
        self, address: Address, request: wire.Request, allowance: ResponseDeadline, timeout_s: float
    ) -> Stream:
        context = _trusted() if request.tls else None
        stream = Stream(address, allowance, self._limits.silence_s)
        with self._lock:
            self._streams.add(stream)
        try:
            stream.connect(request.port, timeout_s)
            if context:
                stream.secure(context, request.name, self._limits.connect_s)
        except BaseException:
            self._discard(stream)
            raise
        return stream


def _trusted() -> ssl.SSLContext:
    try:
        return tls_context()
    except OSError:
        raise SourceError(
            "tls", "the trusted certificates could not be read: check SSL_CERT_FILE"
        ) from None


def _alternating(addresses: list[Address]) -> list[Address]:
    """IPv4 and IPv6 by turns, so that a family with no route does not use up every try."""
    first = [address for address in addresses if address.version == addresses[0].version]
    other = [address for address in addresses if address not in first]
    return [
        address for address in chain.from_iterable(zip_longest(first, other)) if address is not None
    ]


def _dial_failure(request: wire.Request, error: OSError) -> SourceError:
    name = request.name
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = error.verify_message.rstrip(".")
        mend = "for a private authority, set SSL_CERT_FILE"
        return SourceError("tls", f"the certificate of {name} is not trusted ({cause}): {mend}")
    if isinstance(error, ssl.SSLError):
        return SourceError(
            "tls", f"the TLS handshake with {name} failed ({error.reason or 'cut short'})", True
        )
    message = (
        f"could not connect to {name} on port {request.port} ({error.strerror or 'timed out'})"
    )
    if any(
        variable.lower() in ("http_proxy", "https_proxy", "all_proxy") for variable in os.environ
    ):
        message += "; the environment's proxy is not used, since it would bypass the address guard"
    return SourceError("connect", message, transient=True)
