"""Which hosts and addresses may be dialled."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Self

from deltasync.errors import InvalidRequest, SourceError
from deltasync.identity.urls import host_of, normalize

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network


def _networks(*ranges: str) -> tuple[Network, ...]:
    return tuple(map(ip_network, ranges))


_NEVER = _networks(
    *("169.254.0.0/16", "fe80::/10"),  # link-local, where most clouds keep their metadata service
    *(
        "fd00:ec2::/32",
        "fd20:ce::254",
        "100.100.100.200",
        "168.63.129.16",
        "192.0.0.192",
    ),  # the other clouds' places
    *(
        "0.0.0.0/8",
        "::",
        "224.0.0.0/4",
        "ff00::/8",
        "255.255.255.255",
    ),  # not the address of one host
    "2001::/32",  # Teredo, a tunnel to any IPv4 address
)
# `is_global` is wrong about these in some of the Python versions that we support.
_NOT_PUBLIC = _networks("192.0.0.0/24", "192.88.99.0/24", "3fff::/20")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_ENDS_IN_IPV4 = _networks(
    "::ffff:0:0/96", "::ffff:0:0:0/96", "::/96", "64:ff9b::/96", "64:ff9b:1::/48"
)
_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")


def hostname(host: str) -> str:
    """A URL's host without its port, brackets or final dot."""
    return (
        host[1 : host.index("]")]
        if host.startswith("[")
        else host.partition(":")[0].removesuffix(".")
    )


def literal(name: str) -> Address | None:
    """The address that a host name spells, if it is one."""
    try:
        return ip_address(name)
    except ValueError:
        return None


def _destination(address: Address) -> Address:
    """Where packets end up: several kinds of IPv6 address only wrap an IPv4 one."""
    if isinstance(address, IPv4Address) or int(address) <= 1:
        return address
    if any(address in network for network in _ENDS_IN_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address


def is_public(address: Address) -> bool:
    address = _destination(address)
    routed = address.is_global and (address.version == 4 or address in _GLOBAL_UNICAST)
    return routed and not any(address in network for network in _NOT_PUBLIC)


@lru_cache(maxsize=1024)
def _pattern(text: str) -> Network | str:
    """A range, a name, or (with a leading dot) a suffix. Raises ValueError for anything else."""
    try:
        return ip_network(text.removeprefix("[").removesuffix("]"), strict=False)
    except ValueError:
        name = text.removeprefix("*.")
    if re.search(r"[/:@?#\\\s]", name):
        raise ValueError(text)
    name = hostname(host_of(normalize(f"http://{name}/")))
    if literal(name) or not _NAME.fullmatch(name):
        raise ValueError(text)
    return f".{name}" if text.startswith("*.") else name


def parse_hosts(text: str, setting: str) -> tuple[str, ...]:
    """The entries of a comma-separated host list. `setting` names the list in the error."""
    entries = tuple(filter(None, map(str.strip, text.split(","))))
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
    address = address or literal(name)
    for pattern in map(_pattern, entries):
        if isinstance(pattern, str):
            if name == pattern or (pattern.startswith(".") and name.endswith(pattern)):
                return True
        elif address is not None and (address in pattern or _destination(address) in pattern):
            return True
    return False


@dataclass(frozen=True)
class AddressPolicy:
    """`allow_private` opens private hosts or ranges; `only_hosts`, unless empty, lists all that may be fetched."""

    allow_private: tuple[str, ...] = ()
    only_hosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        parse_hosts(",".join(self.allow_private), "allow_private")
        parse_hosts(",".join(self.only_hosts), "only_hosts")

    @classmethod
    def from_env(cls, environ: Mapping[str, str]) -> Self:
        settings = ("DELTASYNC_ALLOW_PRIVATE", "DELTASYNC_ONLY_HOSTS")
        return cls(*(parse_hosts(environ.get(setting, ""), setting) for setting in settings))

    def with_named(self, urls: Iterable[str]) -> Self:
        """Also open the hosts of these URLs, which a user at the keyboard chose."""
        names = dict.fromkeys(self.allow_private)
        for url in urls:
            try:
                name = hostname(host_of(normalize(url)))
            except ValueError:
                continue
            if _NAME.fullmatch(name) or literal(
                name
            ):  # A URL's host may hold `*`, which must not become a wildcard.
                names[name] = None
        return replace(self, allow_private=tuple(names))

    def check_host(self, name: str) -> None:
        """Comes before the DNS query, which would itself carry data to a host that is not on the list."""
        if self.only_hosts and not host_matches(name, self.only_hosts):
            raise SourceError(
                "address_refused",
                f"{name} is not on this deployment's host list: add it to DELTASYNC_ONLY_HOSTS",
            )

    def admit(self, name: str, addresses: Iterable[Address]) -> list[Address]:
        """Those of a host's addresses that may be dialled; there is at least one."""
        possible = [
            a for a in addresses if not any(_destination(a) in network for network in _NEVER)
        ]
        if not possible:
            raise SourceError(
                "address_refused",
                f"{name} is a link-local, cloud metadata or reserved address, which is never fetched",
            )
        admitted = [
            a for a in possible if is_public(a) or host_matches(name, self.allow_private, a)
        ]
        if not admitted:
            raise SourceError(
                "address_refused",
                f"{name} is a private or loopback address: the operator can allow it in DELTASYNC_ALLOW_PRIVATE",
            )
        return admitted
