"""Secret references, written `${secret:NAME}`, and the rule that binds each secret to its hosts."""

import re
from collections.abc import Mapping
from typing import Protocol

from deltasync.errors import InvalidRequest, SourceError
from deltasync.fetch.guard import host_matches, hostname, parse_hosts, port_of

REFERENCE = re.compile(r"\$\{secret:([A-Za-z0-9_./-]{1,128})\}")
_HOST_AND_PORT = re.compile(r"(?P<host>\[.*\]|[^:]*):(?P<port>\d+)")


def references(text: str) -> list[str]:
    """Return the names of the secrets that a text refers to."""
    return REFERENCE.findall(text)


class Secrets(Protocol):
    def reveal(self, name: str, host: str) -> str:
        """Return the value to send to `host`, which is spelled as `host_of` gives it.

        Raises SourceError if the secret is unknown, or is not bound to that host.
        """


def check_binding(name: str, host: str, bound_hosts: str, setting: str) -> None:
    """Raise unless the comma-separated `bound_hosts` covers `host`. `setting` says where the operator keeps the list.

    An entry without a port covers every port of its host.
    """
    target = hostname(host)
    port = port_of(host) or "443"
    for entry in bound_hosts.split(","):
        with_port = _HOST_AND_PORT.fullmatch(entry.strip())
        try:
            entries = parse_hosts(with_port["host"] if with_port else entry, setting)
        except InvalidRequest as error:
            raise SourceError("secret_unbound", str(error)) from None
        port_matches = not with_port or with_port["port"] == port
        if port_matches and host_matches(target, entries):
            return
    raise SourceError(
        "secret_unbound",
        f"secret {name} may not go to {host}: the operator can add it to {setting}",
    )


class EnvSecrets:
    """Reads values from DELTASYNC_SECRET_<NAME>, and their hosts from DELTASYNC_SECRET_<NAME>_HOSTS."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ

    def reveal(self, name: str, host: str) -> str:
        variable = "DELTASYNC_SECRET_" + re.sub(r"\W", "_", name).upper()
        hosts_variable = f"{variable}_HOSTS"
        value = self._environ.get(variable)
        if not value:
            message = f"there is no secret {name}: set {variable} and {hosts_variable}"
            raise SourceError("secret_unknown", message)
        check_binding(name, host, self._environ.get(hosts_variable, ""), hosts_variable)
        return value
