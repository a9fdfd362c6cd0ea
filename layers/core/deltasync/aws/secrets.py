"""Secrets that the operator keeps in Secrets Manager or SSM Parameter Store, each bound to its hosts."""

import threading
from typing import Any

from aws_lambda_powertools.utilities.parameters import BaseProvider, GetParameterError
from botocore.exceptions import ClientError

from deltasync.errors import SourceError
from deltasync.fetch.secrets import check_binding
from deltasync.storage.aws.boto import Connect, code_of, faults

CACHE_S = 300  # how long a rotated secret can stay in use
_ABSENT_OR_BEING_DELETED = ("ResourceNotFoundException", "InvalidRequestException")


class AwsSecrets:
    """`${secret:NAME}` is the secret `deltasync/<stack>/NAME`, or else the parameter `/deltasync/<stack>/NAME`.

    `bindings` is the stack's SecretHosts: NAME=host pairs, separated by commas.
    """

    def __init__(self, connect: Connect, stack: str, bindings: str) -> None:
        self._prefix = f"deltasync/{stack}/"
        self._hosts = _hosts_by_secret(bindings)
        self._provider = _SecretOrParameter(connect)
        self._lock = threading.Lock()  # or every fetching thread would miss the cache at once

    def reveal(self, name: str, host: str) -> str:
        # The binding comes first, so that a caller cannot even learn which secrets exist.
        hosts = ",".join(self._hosts.get(name, []))
        check_binding(name, host, hosts, f"the stack's SecretHosts, as {name}=HOST")
        if value := self.value(self._prefix + name):
            return value
        raise SourceError(
            "secret_unknown",
            f"there is no secret {name}: put its text in the secret {self._prefix}{name}, "
            f"or in the SSM parameter /{self._prefix}{name}",
        )

    def value(self, path: str) -> str | None:
        """Return any secret that the role may read, whatever its hosts, or None if there is none."""
        try:
            with self._lock:
                value = self._provider.get(path, max_age=CACHE_S)
        except GetParameterError as error:
            raise SourceError("secret_unavailable", str(error), transient=True) from None
        return str(value) if value else None


class _SecretOrParameter(BaseProvider):
    """A Powertools provider that looks in Secrets Manager, and then in Parameter Store.

    The two stock providers do not cache that a name is absent, so each use of a parameter would cost a call of
    Secrets Manager. Here an absent name reads as "", which is cached like any other value.
    """

    def __init__(self, connect: Connect) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._connect = connect

    def _get(self, name: str, **sdk_options: Any) -> str:
        with faults(f"read the secret {name}"):
            try:
                secret = self._read_secret(name)
            except ClientError as error:
                # IAM is asked first, so a secret that does not exist can be answered with a denial.
                is_denied = code_of(error) == "AccessDeniedException"
                if is_denied and (parameter := self._read_parameter(name)):
                    return parameter
                raise
            return secret or self._read_parameter(name)

    def _get_multiple(self, path: str, **sdk_options: Any) -> dict[str, str]:
        raise NotImplementedError("secrets are read by name, and never listed")

    def _read_secret(self, name: str) -> str:
        try:
            reply = self._connect("secretsmanager").get_secret_value(SecretId=name)
        except ClientError as error:
            if code_of(error) in _ABSENT_OR_BEING_DELETED:
                return ""
            raise
        return str(reply.get("SecretString", ""))

    def _read_parameter(self, name: str) -> str:
        try:
            reply = self._connect("ssm").get_parameter(Name=f"/{name}", WithDecryption=True)
        except ClientError as error:
            if code_of(error) == "ParameterNotFound":
                return ""
            raise
        return str(reply["Parameter"]["Value"])


def _hosts_by_secret(bindings: str) -> dict[str, list[str]]:
    hosts: dict[str, list[str]] = {}
    for binding in bindings.split(","):
        name, _, host = binding.strip().partition("=")
        hosts.setdefault(name, []).append(host)
    return hosts
