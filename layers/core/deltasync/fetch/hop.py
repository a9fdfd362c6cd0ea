"""One HTTP request and its response. A fetch that is redirected takes several such hops."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from deltasync.fetch.guard import hostname, port_of
from deltasync.identity.urls import host_of

_LIST_HEADERS = ("link", "content-encoding")


@dataclass(frozen=True, repr=False)  # No repr, because the fields hold secrets in the clear.
class HopRequest:
    """A request as it is sent, with its secrets filled in."""

    url: str
    headers: list[tuple[bytes, bytes]]
    carries_secret: bool
    method: str = "GET"
    body: bytes | None = None

    @property
    def uses_tls(self) -> bool:
        return self.url.startswith("https:")

    @property
    def hostname(self) -> str:
        return hostname(host_of(self.url))

    @property
    def port(self) -> int:
        default = 443 if self.uses_tls else 80
        return int(port_of(host_of(self.url)) or default)

    @property
    def exposes_secret(self) -> bool:
        return self.carries_secret and not self.uses_tls


@dataclass(frozen=True, repr=False)  # A server may echo a secret.
class RawResponse:
    """A response whose body has not been read."""

    status: int
    headers: dict[str, str]
    chunks: Iterator[bytes]  # the body, still compressed
    set_cookies: list[str]


def decode_headers(raw_headers: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    """Return headers with lower-case names and Latin-1 values.

    Repeats of a header that holds a list are joined. Of any other header, the last one counts.
    Cookies are left out.
    """
    headers: dict[str, str] = {}
    for raw_name, raw_value in raw_headers:
        name = raw_name.decode("latin-1").lower()
        value = raw_value.decode("latin-1")
        if name in headers and name in _LIST_HEADERS:
            value = f"{headers[name]}, {value}"
        headers[name] = value
    headers.pop("set-cookie", None)
    return headers


def set_cookies(raw_headers: Iterable[tuple[bytes, bytes]]) -> list[str]:
    """Return the value of each Set-Cookie header."""
    return [value.decode("latin-1") for name, value in raw_headers if name.lower() == b"set-cookie"]
