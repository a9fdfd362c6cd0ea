"""Resolving a request's host to the addresses that it may be sent to."""

import socket
from ipaddress import ip_address

from deltasync.errors import SourceError
from deltasync.fetch.guard import Address, AddressPolicy, is_public, literal_address
from deltasync.fetch.hop import HopRequest
from deltasync.fetch.port import Resolver


def allowed_addresses(
    request: HopRequest, policy: AddressPolicy, resolver: Resolver | None
) -> list[Address]:
    """Resolve the host once, and return the addresses that the policy allows: at least one.

    The caller must dial these very addresses, or a second DNS answer could swap them.
    """
    found = _resolve(request, resolver or _system_resolver)
    allowed = policy.allowed(request.hostname, found)
    if not request.exposes_secret:
        return allowed
    private = [address for address in allowed if not is_public(address)]
    if not private:
        raise insecure_secret(request)
    return private


def insecure_secret(request: HopRequest) -> SourceError:
    message = f"a secret is not sent to {request.hostname} over plain http: use an https:// URL"
    return SourceError("secret_insecure", message)


def _resolve(request: HopRequest, resolver: Resolver) -> list[Address]:
    name = request.hostname
    literal = literal_address(name)
    if literal:
        return [literal]
    try:
        found = [ip_address(text) for text in resolver(name, request.port)]
    except (OSError, ValueError):
        found = []
    if not found:
        message = f"{name} was not found in the DNS: check its spelling, and the network"
        raise SourceError("dns", message, transient=True)
    return list(dict.fromkeys(found))


def _system_resolver(name: str, port: int) -> list[str]:
    entries = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)
    return [str(socket_address[0]) for *_, socket_address in entries]
