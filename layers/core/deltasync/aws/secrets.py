"""Secrets that the operator keeps in Secrets Manager or SSM Parameter Store, each bound to its hosts."""

import threading

from botocore.exceptions import ClientError

from deltasync.clock import Clock
from deltasync.errors import SourceError, StoreDamaged, StoreUnavailable
from deltasync.fetch.secrets import check_binding
from deltasync.storage.aws.boto import Connect, code_of, faults

CACHE_S = 300  # how long a rotated secret can stay in use


class AwsSecrets:
    """`${secret:NAME}` is the secret `deltasync/<stack>/NAME`, or else the parameter `/deltasync/<stack>/NAME`.

    `bindings` is the stack's SecretHosts: NAME=host pairs, separated by commas.
    """

    def __init__(self, connect: Connect, stack: str, bindings: str, clock: Clock) -> None:
        self._connect, self._prefix, self._clock = connect, f"deltasync/{stack}/", clock
        self._pairs = [pair.strip().partition("=")[::2] for pair in bindings.split(",")]
        self._cache: dict[str, tuple[float, str | None]] = {}
        self._lock = threading.Lock()

    def reveal(self, name: str, host: str) -> str:
        # The binding comes first, so that a caller cannot even learn which secrets exist.
        hosts = ",".join(bound for secret, bound in self._pairs if secret == name)
        check_binding(name, host, hosts, f"the stack's SecretHosts, as {name}=HOST")
        if value := self.value(self._prefix + name):
            return value
        raise SourceError(
            "secret_unknown",
            f"there is no secret {name}: put its text in the secret {self._prefix}{name}, "
            f"or in the SSM parameter /{self._prefix}{name}",
        )

    def value(self, path: str) -> str | None:
        """Any secret that the role may read, whatever its hosts."""
        with self._lock:
            if path not in self._cache or self._clock.monotonic() >= self._cache[path][0]:
                self._cache[path] = (self._clock.monotonic() + CACHE_S, self._read(path))
            return self._cache[path][1]

    def _read(self, path: str) -> str | None:
        try:
            with faults(f"read the secret {path}"):
                return self._from_either(path)
        except (StoreUnavailable, StoreDamaged) as error:
            raise SourceError("secret_unavailable", str(error), transient=True) from None

    def _from_either(self, path: str) -> str | None:
        """IAM is asked first, so a secret that does not exist can be answered with a denial."""
        try:
            value = self._from_secrets_manager(path)
        except ClientError as error:
            if code_of(error) == "AccessDeniedException" and (value := self._from_ssm(path)):
                return value
            raise
        return value or self._from_ssm(path)

    def _from_secrets_manager(self, path: str) -> str | None:
        try:
            value: str | None = (
                self._connect("secretsmanager").get_secret_value(SecretId=path).get("SecretString")
            )
        except ClientError as error:
            if code_of(error) in (
                "ResourceNotFoundException",
                "InvalidRequestException",
            ):  # absent, or being deleted
                return None
            raise
        return value

    def _from_ssm(self, path: str) -> str | None:
        try:
            return str(
                self._connect("ssm").get_parameter(Name=f"/{path}", WithDecryption=True)[
                    "Parameter"
                ]["Value"]
            )
        except ClientError as error:
            if code_of(error) == "ParameterNotFound":
                return None
            raise
