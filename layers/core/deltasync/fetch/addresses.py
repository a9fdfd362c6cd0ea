"""Resolving a request's host to the addresses that it may be sent to."""

import socket
from ipaddress import ip_address

from deltasync.errors import SourceError
from deltasync.fetch.guard import Address, AddressPolicy, hostname, is_public, literal_address
from deltasync.fetch.hop import HopRequest
from deltasync.fetch.port import Resolver
from deltasync.fetch.proxy import Proxy


def allowed_addresses(
    request: HopRequest, policy: AddressPolicy, resolver: Resolver | None
) -> list[Address]:
    """Resolve the host once, and return the addresses that the policy allows: at least one.

    The caller must dial these very addresses, or a second DNS answer could swap them.
    """
    found = _resolve(request.hostname, request.port, resolver)
    if not found:
        raise _not_found(request.hostname)
    allowed = policy.allowed(request.hostname, found)
    if not request.exposes_secret:
        return allowed
    private = [address for address in allowed if not is_public(address)]
    if not private:
        raise insecure_secret(request)
    return private


def proxy_addresses(
    request: HopRequest, proxy: Proxy, policy: AddressPolicy, resolver: Resolver | None
) -> list[Address]:
    """Check the request's host as far as that can be done here, and return the proxy's addresses.

    The proxy may pick any address of the host, so each must be allowed. A name that is unknown here
    is left to the proxy, which on many networks is alone in resolving outside names.
    """
    found = _resolve(request.hostname, request.port, resolver)
    for address in found:
        policy.allowed(request.hostname, [address])
    addresses = _resolve(hostname(proxy.host), proxy.port, resolver)
    if not addresses:
        raise _not_found(f"the proxy {proxy.host}")
    stays_private = bool(found) and not any(map(is_public, found + addresses))
    if request.exposes_secret and not stays_private:
        raise insecure_secret(request)
    return addresses


def insecure_secret(request: HopRequest) -> SourceError:
    message = f"a secret is not sent to {request.hostname} over plain http: use an https:// URL"
    return SourceError("secret_insecure", message)


def _not_found(name: str) -> SourceError:
    message = f"{name} was not found in the DNS: check its spelling, and the network"
    return SourceError("dns", message, transient=True)


def _resolve(name: str, port: int, resolver: Resolver | None) -> list[Address]:
    literal = literal_address(name)
    if literal:
        return [literal]
    try:
        found = [ip_address(text) for text in (resolver or _system_resolver)(name, port)]
    except (OSError, ValueError):
        return []
    return list(dict.fromkeys(found))


def _system_resolver(name: str, port: int) -> list[str]:
    entries = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)
    return [str(socket_address[0]) for *_, socket_address in entries]
