"""A socket whose every wait is bounded by the response's allowance, and which another thread can interrupt."""

import os
import selectors
import socket
import ssl
import threading
from contextlib import suppress
from functools import cache

import httpcore

from deltasync.fetch.deadlines import ResponseDeadline
from deltasync.fetch.guard import Address

_tls_lock = threading.Lock()


@cache
def _tls_context(cafile: str | None, capath: str | None) -> ssl.SSLContext:
    import certifi

    context = ssl.create_default_context(
        cafile=cafile if cafile or capath else certifi.where(), capath=capath
    )
    context.set_alpn_protocols(["http/1.1"])
    return context


def tls_context() -> ssl.SSLContext:
    """Loading the authorities is slow, so it happens once, at the first https request."""
    with _tls_lock:
        return _tls_context(
            os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None
        )


class Stream(httpcore.NetworkStream):
    """httpcore times each read alone, which a server that drips its headers would never trip."""

    def __init__(self, address: Address, allowance: ResponseDeadline, silence_s: float) -> None:
        self._address, self._silence_s = address, silence_s
        self._socket = socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6)
        self.allowance = allowance

    def connect(self, port: int, timeout_s: float) -> None:
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.settimeout(min(timeout_s, self.allowance.left_s()))
        self._socket.connect((str(self._address), port))

    def secure(self, context: ssl.SSLContext, name: str, timeout_s: float) -> None:
        self._socket = secured = context.wrap_socket(
            self._socket, server_hostname=name, do_handshake_on_connect=False
        )
        secured.settimeout(min(timeout_s, self.allowance.left_s()))
        secured.do_handshake()

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        self._wait_at_most(min(self._silence_s, self.allowance.left_s()))
        try:
            data = self._socket.recv(max_bytes)
        except TimeoutError:
            self.allowance.left_s()
            raise
        if not data:
            self.allowance.left_s()  # An interruption looks like the end of a body that has no declared length.
        self.allowance.received_bytes += len(data)
        return data

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if buffer:
            self._wait_at_most(min(self._silence_s, self.allowance.left_s()))
            self._socket.sendall(buffer)

    def _wait_at_most(self, seconds: float) -> None:
        if (
            self._socket.gettimeout() != seconds
        ):  # Setting it is a system call, and hands over the GIL.
            self._socket.settimeout(seconds)

    def has_input(self) -> bool:
        """On an idle connection, input is a goodbye (a close, or a 408) that must not pass for the next answer."""
        with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            return bool(selector.select(0))

    def interrupt(self) -> None:
        with suppress(OSError):
            # SSLSocket's own shutdown would drop its TLS state under the thread that is using it.
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()
