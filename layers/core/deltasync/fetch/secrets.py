"""Secret references, written `${secret:NAME}`, and the rule that binds each secret to its hosts."""

import re
from collections.abc import Mapping
from typing import Protocol

from deltasync.errors import InvalidRequest, SourceError
from deltasync.fetch.guard import host_matches, hostname, parse_hosts

REFERENCE = re.compile(r"\$\{secret:([A-Za-z0-9_./-]{1,128})\}")


def references(text: str) -> list[str]:
    """The names of the secrets that a text refers to."""
    return REFERENCE.findall(text)


class Secrets(Protocol):
    def reveal(self, name: str, host: str) -> str:
        """The value to send to `host` (as `host_of` gives it). Raises SourceError if unknown, or not bound to it."""


def check_binding(name: str, host: str, bound_hosts: str, setting: str) -> None:
    """Raise unless the comma-separated `bound_hosts` covers `host`. `setting` says where the operator keeps the list.

    An entry without a port covers every port of its host.
    """
    target = hostname(host)
    port = host.rpartition("]")[2].partition(":")[2]
    for entry in bound_hosts.split(","):
        with_port = re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", entry.strip())
        try:
            entries = parse_hosts(with_port[1] if with_port else entry, setting)
        except InvalidRequest as error:
            raise SourceError("secret_unbound", str(error)) from None
        if host_matches(target, entries) and (not with_port or with_port[2] == (port or "443")):
            return
    raise SourceError(
        "secret_unbound",
        f"secret {name} may not go to {host}: the operator can add it to {setting}",
    )


class EnvSecrets:
    """Values in DELTASYNC_SECRET_<NAME>, and their hosts in DELTASYNC_SECRET_<NAME>_HOSTS."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ

    def reveal(self, name: str, host: str) -> str:
        variable = "DELTASYNC_SECRET_" + re.sub(r"\W", "_", name).upper()
        if not (value := self._environ.get(variable)):
            raise SourceError(
                "secret_unknown", f"there is no secret {name}: set {variable} and {variable}_HOSTS"
            )
        check_binding(name, host, self._environ.get(f"{variable}_HOSTS", ""), f"{variable}_HOSTS")
        return value
