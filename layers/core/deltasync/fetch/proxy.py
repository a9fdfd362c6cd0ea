"""The address of the operator's HTTP proxy."""

import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote

from deltasync.errors import InvalidRequest

_PROXY_URL = (  # compiled by the few runs that have a proxy
    r"(?ai)(?:http://)?(?:(?P<user>[^:/@]*):(?!//)(?P<password>.*)@)?"
    r"(?P<host>[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?/?"
)
_MAX_PORT = 65535


@dataclass(frozen=True)
class Proxy:
    host: str  # as in a URL, so an IPv6 address has its brackets
    port: int
    credentials: str | None = field(default=None, repr=False)  # may hold secret references

    @classmethod
    def parse(cls, text: str, setting: str) -> Self | None:
        """Read a proxy's URL, unless it is empty. `setting` names it in the error."""
        if not text.strip():
            return None
        url = re.fullmatch(_PROXY_URL, text.strip())
        port = int(url["port"] or 80) if url else 0
        if not url or not 0 < port <= _MAX_PORT:
            # The text is not repeated, since it may hold a password.
            raise InvalidRequest(
                f"{setting}: write http://HOST:PORT or http://USER:PASSWORD@HOST:PORT; "
                "a proxy that speaks SOCKS or TLS cannot be used"
            )
        credentials = None
        if url["user"] is not None:
            credentials = unquote(f"{url['user']}:{url['password']}")
        return cls(url["host"].lower(), port, credentials)
