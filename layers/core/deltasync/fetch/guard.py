"""Which hosts and addresses may be dialled."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Self

from deltasync.errors import InvalidRequest, SourceError
from deltasync.fetch.proxy import Proxy
from deltasync.fetch.user_agent import parse_contact
from deltasync.identity.urls import host_of, normalize

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network


def _networks(*ranges: str) -> tuple[Network, ...]:
    return tuple(map(ip_network, ranges))


_LINK_LOCAL = _networks("169.254.0.0/16", "fe80::/10")  # where most clouds serve their metadata
_OTHER_CLOUD_METADATA = _networks(
    "fd00:ec2::/32", "fd20:ce::254", "100.100.100.200", "168.63.129.16", "192.0.0.192"
)
_NOT_ONE_HOST = _networks("0.0.0.0/8", "::", "224.0.0.0/4", "ff00::/8", "255.255.255.255")
_TEREDO = _networks("2001::/32")  # a tunnel to any IPv4 address
_NEVER = _LINK_LOCAL + _OTHER_CLOUD_METADATA + _NOT_ONE_HOST + _TEREDO
# `is_global` is wrong about these in some of the Python versions that we support.
_NOT_PUBLIC = _networks("192.0.0.0/24", "192.88.99.0/24", "3fff::/20")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_ENDS_IN_IPV4 = _networks(
    "::ffff:0:0/96", "::ffff:0:0:0/96", "::/96", "64:ff9b::/96", "64:ff9b:1::/48"
)
_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")


def hostname(host: str) -> str:
    """Return a URL's host without its port, brackets or final dot."""
    if host.startswith("["):
        return host[1 : host.index("]")]
    return host.partition(":")[0].removesuffix(".")


def port_of(host: str) -> str:
    """Return the port that a URL's host names, or an empty string."""
    after_address = host.rpartition("]")[2]
    return after_address.partition(":")[2]


def literal_address(name: str) -> Address | None:
    """Return the address that a host name spells, if it is one."""
    try:
        return ip_address(name)
    except ValueError:
        return None


def _destination(address: Address) -> Address:
    """Return where packets end up: several kinds of IPv6 address only wrap an IPv4 one."""
    if isinstance(address, IPv4Address) or int(address) <= 1:
        return address
    if any(address in network for network in _ENDS_IN_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address


def _is_never_fetched(address: Address) -> bool:
    destination = _destination(address)
    return any(destination in network for network in _NEVER)


def is_public(address: Address) -> bool:
    """Whether an address is on the public internet."""
    address = _destination(address)
    routed = address.is_global and (address.version == 4 or address in _GLOBAL_UNICAST)
    return routed and not any(address in network for network in _NOT_PUBLIC)


@lru_cache(maxsize=1024)
def _pattern(text: str) -> Network | str:
    """Parse a list entry as a range, a name or a suffix (with a leading dot), or raise ValueError."""
    try:
        return ip_network(text.removeprefix("[").removesuffix("]"), strict=False)
    except ValueError:
        name = text.removeprefix("*.")
    if re.search(r"[/:@?#\\\s]", name):
        raise ValueError(text)
    name = hostname(host_of(normalize(f"http://{name}/")))
    if literal_address(name) or not _NAME.fullmatch(name):
        raise ValueError(text)
    return f".{name}" if text.startswith("*.") else name


def parse_hosts(text: str, setting: str) -> tuple[str, ...]:
    """Return the entries of a comma-separated host list. `setting` names the list in the error."""
    stripped = [entry.strip() for entry in text.split(",")]
    entries = tuple(entry for entry in stripped if entry)
    for entry in entries:
        try:
            _pattern(entry)
        except ValueError:
            raise InvalidRequest(
                f"{setting}: {entry!r} is not a host. Write names (docs.example.org), wildcards (*.example.org), "
                "addresses or ranges (10.0.0.0/8), separated by commas, with no scheme, port or path"
            ) from None
    return entries


def host_matches(name: str, entries: Iterable[str], address: Address | None = None) -> bool:
    """Whether a list covers a host name. Ranges are compared with `address`, or with a name that spells one."""
    address = address or literal_address(name)
    for pattern in map(_pattern, entries):
        if isinstance(pattern, str):
            is_subdomain = pattern.startswith(".") and name.endswith(pattern)
            if name == pattern or is_subdomain:
                return True
        elif address is not None and (address in pattern or _destination(address) in pattern):
            return True
    return False


@dataclass(frozen=True)
class AddressPolicy:
    """The operator's rules for requests: where they may go, by which way, and in whose name."""

    allow_private: tuple[str, ...] = ()  # private hosts or ranges that may be fetched
    only_hosts: tuple[str, ...] = ()  # unless it is empty, all that may be fetched
    proxy: Proxy | None = None
    no_proxy: tuple[str, ...] = ()  # hosts that are reached without it
    contact: str = ""  # for the User-Agent

    def __post_init__(self) -> None:
        parse_hosts(",".join(self.allow_private), "allow_private")
        parse_hosts(",".join(self.only_hosts), "only_hosts")

    @classmethod
    def from_env(cls, environ: Mapping[str, str]) -> Self:
        def read(setting: str) -> tuple[str, ...]:
            return parse_hosts(environ.get(setting, ""), setting)

        return cls(
            allow_private=read("DELTASYNC_ALLOW_PRIVATE"),
            only_hosts=read("DELTASYNC_ONLY_HOSTS"),
            proxy=Proxy.parse(environ.get("DELTASYNC_PROXY", ""), "DELTASYNC_PROXY"),
            no_proxy=read("DELTASYNC_NO_PROXY"),
            contact=parse_contact(environ.get("DELTASYNC_CONTACT", ""), "DELTASYNC_CONTACT"),
        )

    def proxy_for(self, name: str) -> Proxy | None:
        """Return the proxy through which a host is reached, if there is one."""
        return self.proxy if self.proxy and not host_matches(name, self.no_proxy) else None

    def with_named(self, urls: Iterable[str]) -> Self:
        """Return a policy that also allows the hosts of these URLs, which a user at the keyboard chose."""
        names = dict.fromkeys(self.allow_private)
        for url in urls:
            try:
                name = hostname(host_of(normalize(url)))
            except ValueError:
                continue
            # A URL's host may hold `*`, which must not become a wildcard.
            if _NAME.fullmatch(name) or literal_address(name):
                names[name] = None
        return replace(self, allow_private=tuple(names))

    def check_host(self, name: str) -> None:
        """Raise SourceError if the host list leaves this name out.

        Call it before the DNS query, which would itself carry data to such a host.
        """
        if self.only_hosts and not host_matches(name, self.only_hosts):
            raise SourceError(
                "address_refused",
                f"{name} is not on this deployment's host list: add it to DELTASYNC_ONLY_HOSTS",
            )

    def allowed(self, name: str, addresses: Iterable[Address]) -> list[Address]:
        """Return those of a host's addresses that may be dialled. Raises SourceError if there are none."""
        possible = [address for address in addresses if not _is_never_fetched(address)]
        if not possible:
            raise SourceError(
                "address_refused",
                f"{name} is a link-local, cloud metadata or reserved address, which is never fetched",
            )
        allowed = [
            address
            for address in possible
            if is_public(address) or host_matches(name, self.allow_private, address)
        ]
        if not allowed:
            raise SourceError(
                "address_refused",
                f"{name} is a private or loopback address: the operator can allow it in DELTASYNC_ALLOW_PRIVATE",
            )
        return allowed
