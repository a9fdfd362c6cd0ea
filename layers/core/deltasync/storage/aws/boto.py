"""What the AWS adapters share: their clients, the names of their faults, and the retries that botocore lacks."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from deltasync.clock import Clock
from deltasync.errors import StoreDamaged, StoreUnavailable

Connect = Callable[[str], Any]
"""Gives the client of a service."""

MAX_TRIES = 8
_BASE_S, _CAP_S = 0.05, 2.0

# A hung call must end, and be tried again, well within the 90 s after which a silent run loses its lease.
_READ_TIMEOUT_S = {"dynamodb": 5, "lambda": 70}
_FOR_AN_OPERATOR = {
    "AccessDenied": "grant the caller this action",
    "AccessDeniedException": "grant the caller this action",
    "NoSuchBucket": "check the stack and the region",
    "ResourceNotFoundException": "check the stack and the region",
    "StateMachineDoesNotExist": "check the stack and the region",
    "AWS.SimpleQueueService.NonExistentQueue": "check the stack and the region",
    "QueueDoesNotExist": "check the stack and the region",
    "ValidationException": "the same call cannot succeed later",
}
_OF_CREDENTIALS = {
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidAccessKeyId",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
}
_connecting = threading.Lock()  # clients are thread-safe, but the session that makes them is not


def client_config(service: str) -> Config:
    return Config(
        retries={"mode": "standard", "total_max_attempts": 4},
        connect_timeout=3,
        read_timeout=_READ_TIMEOUT_S.get(service, 10),
        max_pool_connections=32,
        tcp_keepalive=True,
    )


def connect(service: str) -> Any:
    """A client with the credentials, region and endpoint of the standard AWS settings."""
    with _connecting, faults(f"connect to {service}"):
        return boto3.client(service, config=client_config(service))  # type: ignore[call-overload]


def code_of(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


@contextmanager
def faults(action: str) -> Iterator[None]:
    """Turn botocore's errors into the two that the ports allow."""
    try:
        yield
    except ClientError as error:
        if mend := _FOR_AN_OPERATOR.get(code_of(error)):
            raise StoreDamaged(f"cannot {action} ({error}): {mend}") from error
        mend = "renew the AWS credentials" if code_of(error) in _OF_CREDENTIALS else "try again"
        raise StoreUnavailable(f"cannot {action} ({error}): {mend}") from error
    except BotoCoreError as error:
        raise StoreUnavailable(
            f"cannot {action} ({error}): check the AWS credentials, region and network"
        ) from error


def tries(clock: Clock, action: str) -> Iterator[int]:
    """Loop until the body returns or breaks, with full jitter between tries. Raises once they are used up."""
    for attempt in range(MAX_TRIES):
        if attempt:
            clock.sleep(clock.backoff_s(attempt - 1, _BASE_S, _CAP_S))
        yield attempt
    raise StoreUnavailable(
        f"cannot {action}: AWS turned down {MAX_TRIES} tries in a row; try again"
    )
