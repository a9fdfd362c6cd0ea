"""One request and its reply: the seam between the fetcher and whatever carries them."""

import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Protocol

from deltasync.errors import SourceError
from deltasync.fetch.deadlines import ResponseDeadline
from deltasync.fetch.guard import Address, AddressPolicy, hostname, is_public, literal
from deltasync.identity.urls import host_of

Resolver = Callable[[str, int], Sequence[str]]
"""From a host name and port to addresses. Raises OSError if there are none."""


@dataclass(repr=False)  # Its fields hold secrets in the clear.
class Request:
    url: str
    headers: list[tuple[bytes, bytes]]
    carries_secret: bool

    @property
    def tls(self) -> bool:
        return self.url.startswith("https:")

    @property
    def name(self) -> str:
        return hostname(host_of(self.url))

    @property
    def port(self) -> int:
        return int(
            host_of(self.url).rpartition("]")[2].partition(":")[2] or (443 if self.tls else 80)
        )

    @property
    def exposes_secret(self) -> bool:
        return self.carries_secret and not self.tls


class RawResponse:
    """`headers` has lower-case names and Latin-1 values; `chunks` is the body, still compressed."""

    def __init__(
        self, status: int, headers: Iterable[tuple[bytes, bytes]], chunks: Iterator[bytes]
    ) -> None:
        self.status, self.chunks = status, chunks
        self.headers: dict[str, str] = {}
        for raw_name, raw_value in headers:
            name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
            if name in self.headers and name in ("link", "content-encoding"):
                value = f"{self.headers[name]}, {value}"
            self.headers[name] = value


class Wire(Protocol):
    def send(
        self, request: Request, allowance: ResponseDeadline
    ) -> AbstractContextManager[RawResponse]:
        """Failures, those while the body is read included, are SourceErrors."""

    def close(self) -> None:
        """Also interrupts the requests that are on their way."""


def system_resolver(name: str, port: int) -> list[str]:
    return [str(entry[4][0]) for entry in socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)]


def admitted_addresses(
    request: Request, policy: AddressPolicy, resolver: Resolver
) -> list[Address]:
    """Resolve once and check. The caller dials these very addresses, so a second DNS answer cannot swap them."""
    name = request.name
    try:
        found = (
            [address]
            if (address := literal(name))
            else list(map(ip_address, resolver(name, request.port)))
        )
    except (OSError, ValueError):
        found = []
    if not found:
        raise SourceError(
            "dns", f"{name} was not found in the DNS: check its spelling, and the network", True
        )
    admitted = policy.admit(name, dict.fromkeys(found))
    if request.exposes_secret and not (
        admitted := [address for address in admitted if not is_public(address)]
    ):
        raise insecure(name)
    return admitted


def insecure(name: str) -> SourceError:
    return SourceError(
        "secret_insecure", f"a secret is not sent to {name} over plain http: use an https:// URL"
    )


def timed_out() -> SourceError:
    return SourceError("timeout", "the server stopped answering", transient=True)


def broken_off(in_body: bool) -> SourceError:
    """The library's own words are left out, since they can quote the server, which can quote a secret."""
    if in_body:
        return SourceError(
            "truncated", "the connection ended before the whole response had come", transient=True
        )
    return SourceError(
        "disconnected", "the server hung up, or did not answer in HTTP", transient=True
    )
