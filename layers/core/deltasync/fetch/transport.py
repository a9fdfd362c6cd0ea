"""The httpx transports that put the address guard in front of every request."""

from collections.abc import Callable, Iterator
from http import HTTPStatus

import httpcore
import httpx

from deltasync.fetch.addresses import allowed_addresses, insecure_secret
from deltasync.fetch.dialer import Dialer, current_exchange
from deltasync.fetch.guard import literal_address
from deltasync.fetch.hop import HopRequest
from deltasync.fetch.port import FetchSettings
from deltasync.fetch.tunnel import proxy_headers, proxy_refusal
from deltasync.identity.urls import origin_of

_MAX_IDLE_CONNECTIONS = 64


class GuardedTransport(httpx.BaseTransport):
    """Sends requests over pooled HTTP/1.1 connections, made only to addresses that the policy allows."""

    def __init__(self, settings: FetchSettings) -> None:
        self._settings = settings
        self._dialer = Dialer(settings)
        self._https_pool = self._new_pool()
        self._http_pool = self._new_pool()
        # A connection that was opened for plain requests may be to a public address, unfit for a secret.
        self._secret_http_pool = self._new_pool()
        self._closed = False

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        hop = current_exchange.get().request
        target = request.url.raw_path
        headers = request.headers.raw
        # For https, the dialer's tunnel hides the proxy. A plain request is itself addressed to it.
        proxy = None if hop.uses_tls else self._settings.policy.proxy_for(hop.hostname)
        if proxy:
            target = origin_of(hop.url).encode() + target
            # A source has no say in how the proxy is used.
            headers = [pair for pair in headers if not pair[0].lower().startswith(b"proxy-")]
            headers += proxy_headers(proxy, self._settings.secrets)
        # The pool is told `http` even for https, because the dialer does the handshake. That way a failed
        # handshake moves on to the host's next address, and no certificates load until one is needed.
        url = httpcore.URL(scheme="http", host=hop.hostname, port=hop.port, target=target)
        outgoing = httpcore.Request(request.method, url, headers=headers, content=hop.body)
        response = self._pool_for(hop).handle_request(outgoing)
        body = _PooledBody(response, on_close=self._close_idle_if_closed)
        if proxy and response.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            body.close()
            raise proxy_refusal(response.status, hop.hostname)
        return httpx.Response(response.status, headers=response.headers, stream=body)

    def close(self) -> None:
        """Close the idle connections and interrupt the busy ones, which their own threads then close."""
        self._closed = True
        self._dialer.interrupt_all()
        self._close_idle_if_closed()

    def _new_pool(self) -> httpcore.ConnectionPool:
        return httpcore.ConnectionPool(
            network_backend=self._dialer,
            max_connections=None,  # The batch's threads are the bound.
            max_keepalive_connections=_MAX_IDLE_CONNECTIONS,
        )

    def _pool_for(self, hop: HopRequest) -> httpcore.ConnectionPool:
        if hop.uses_tls:
            return self._https_pool
        return self._secret_http_pool if hop.carries_secret else self._http_pool

    def _close_idle_if_closed(self) -> None:
        if not self._closed:
            return
        for pool in (self._https_pool, self._http_pool, self._secret_http_pool):
            for connection in pool.connections:
                if connection.is_idle():
                    connection.close()


class _PooledBody(httpx.SyncByteStream):
    """The body of an httpcore response. Closing it gives the connection back to its pool."""

    def __init__(self, response: httpcore.Response, on_close: Callable[[], None]) -> None:
        self._response = response
        self._on_close = on_close

    def __iter__(self) -> Iterator[bytes]:
        return self._response.iter_stream()

    def close(self) -> None:
        self._response.close()
        self._on_close()


class BorrowedTransport(httpx.BaseTransport):
    """Wraps the caller's own transport, which is never closed here: the next batch may use it.

    That transport dials for itself, so a name's addresses are checked only if a resolver is given.
    """

    def __init__(self, transport: httpx.BaseTransport, settings: FetchSettings) -> None:
        self._transport = transport
        self._policy = settings.policy
        self._resolver = settings.resolver

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        hop = current_exchange.get().request
        address_is_known = self._resolver or literal_address(hop.hostname)
        if address_is_known:
            allowed_addresses(hop, self._policy, self._resolver)
        elif hop.exposes_secret:
            raise insecure_secret(hop)
        return self._transport.handle_request(request)
