"""Talking to the operator's proxy: its credentials, and the CONNECT that opens a tunnel for https."""

import re
from base64 import b64encode
from http import HTTPStatus

import httpcore

from deltasync.errors import SourceError
from deltasync.fetch.guard import hostname
from deltasync.fetch.hop import HopRequest
from deltasync.fetch.port import KIB
from deltasync.fetch.proxy import Proxy
from deltasync.fetch.secrets import REFERENCE, Secrets

_MAX_ANSWER_BYTES = 64 * KIB
_STATUS_LINE = re.compile(rb"HTTP/1\.[01] (\d{3})")


def proxy_headers(proxy: Proxy, secrets: Secrets) -> list[tuple[bytes, bytes]]:
    """Return the headers that are for the proxy alone."""
    if proxy.credentials is None:
        return []
    host = f"{proxy.host}:{proxy.port}"
    pair = REFERENCE.sub(lambda match: secrets.reveal(match[1], host).strip(), proxy.credentials)
    return [(b"Proxy-Authorization", b"Basic " + b64encode(pair.encode(errors="replace")))]


def open_tunnel(
    stream: httpcore.NetworkStream, request: HopRequest, proxy: Proxy, secrets: Secrets
) -> None:
    """Have the proxy connect the stream to the request's host. Raises SourceError if it does not."""
    name = f"[{request.hostname}]" if ":" in request.hostname else request.hostname
    target = f"{name}:{request.port}"
    lines = [f"CONNECT {target} HTTP/1.1".encode(), f"Host: {target}".encode()]
    lines += [b": ".join(header) for header in proxy_headers(proxy, secrets)]
    stream.write(b"\r\n".join([*lines, b"", b""]))
    status = _read_status(stream)
    if status is None:
        message = f"the proxy {hostname(proxy.host)} hung up, or did not answer in HTTP"
        raise SourceError("proxy", message, transient=True)
    if status >= HTTPStatus.MULTIPLE_CHOICES:
        raise proxy_refusal(status, target)


def proxy_refusal(status: int, target: str) -> SourceError:
    message = f"the proxy answered {status} for {target}"
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        message += ": check the user and password in its URL"
    return SourceError("proxy", message, transient=status >= HTTPStatus.INTERNAL_SERVER_ERROR)


def _read_status(stream: httpcore.NetworkStream) -> int | None:
    """Read the proxy's answer. Nothing follows a success, since in TLS the client speaks first."""
    answer = b""
    while b"\r\n\r\n" not in answer:
        more = stream.read(_MAX_ANSWER_BYTES)
        if not more or len(answer) > _MAX_ANSWER_BYTES:
            return None
        answer += more
    status_line = _STATUS_LINE.match(answer)
    return int(status_line[1]) if status_line else None
