"""Calls to the HTTP API: where they may go, when they are repeated, and what their errors mean."""

import ipaddress
import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from deltasync import __version__, errors
from deltasync.clock import Clock
from deltasync.errors import DeltaSyncError, InvalidRequest, StoreUnavailable

ATTEMPTS = 5
_FIRST_BACKOFF_S = 0.5
_LONGEST_BACKOFF_S = 8
_TIMEOUT = httpx.Timeout(35, connect=10)  # API Gateway gives up after 30 s
_HEADERS = {"Content-Type": "application/json", "User-Agent": f"deltasync/{__version__}"}
_ERRORS = {
    kind.code: kind
    for kind in (
        errors.InvalidRequest,
        errors.KeyConflict,
        errors.CursorGap,
        errors.NotFound,
        errors.StoreUnavailable,
        errors.StoreDamaged,
        errors.NewerFormat,
    )
}


class ApiConnection:
    """Redirects are not followed, so a signature goes to the named host alone."""

    def __init__(self, base: str, clock: Clock) -> None:
        url = _checked(base)
        self._base, self._clock = str(url).rstrip("/"), clock
        if _is_loopback(url.host):
            self._http = httpx.Client(
                headers=_HEADERS, timeout=_TIMEOUT, trust_env=False
            )  # past any proxy
        else:
            from deltasync.client.signing import Signer  # loads boto3

            self._http = httpx.Client(headers=_HEADERS, timeout=_TIMEOUT, auth=Signer(url.host))

    def get(self, path: str, query: Mapping[str, Any]) -> dict[str, Any]:
        # SigV4 wants a space as %20, where httpx would write a plus.
        spelled = urlencode({name: _spell(value) for name, value in query.items()}, quote_via=quote)
        return self._call("GET", f"{path}?{spelled}" if spelled else path, None)

    def post(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        """The request must be safe to repeat."""
        return self._call("POST", path, json.dumps(body).encode())

    def close(self) -> None:
        self._http.close()

    def _call(self, method: str, target: str, body: bytes | None) -> dict[str, Any]:
        for attempt in range(ATTEMPTS - 1):
            try:
                return self._try(method, target, body)
            except StoreUnavailable:
                self._clock.sleep(
                    self._clock.backoff_s(attempt, _FIRST_BACKOFF_S, _LONGEST_BACKOFF_S)
                )
        return self._try(method, target, body)

    def _try(self, method: str, target: str, body: bytes | None) -> dict[str, Any]:
        try:
            response = self._http.request(method, self._base + target, content=body)
        except httpx.InvalidURL as error:
            raise InvalidRequest(f"the query cannot be sent: {error}") from None
        except httpx.HTTPError as error:
            raise StoreUnavailable(
                f"could not reach {self._base}: {error or type(error).__name__}"
            ) from error
        data = _object(response)
        if response.is_success and data:
            return data
        raise self._error(response.status_code, data)

    def _error(self, status: int, data: dict[str, Any]) -> DeltaSyncError:
        if kind := _ERRORS.get(str(data.get("error"))):
            return kind(str(data.get("message")))
        said = f"{self._base} answered {status} ({str(data.get('message', 'no reply of this API'))[:200]!r})"
        if status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return StoreUnavailable(f"{said}: try again")
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return InvalidRequest(
                f"{said}: check your AWS credentials, and that their policy allows this route"
            )
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return InvalidRequest(f"{said}: send fewer sources at a time")
        return InvalidRequest(
            f"{said}: check that `api` is the stack's ApiUrl, or the address of `deltasync serve`"
        )


def _checked(base: str) -> httpx.URL:
    try:
        url = httpx.URL(base)
    except (httpx.InvalidURL, ValueError) as error:
        raise InvalidRequest(f"api: not a URL ({error})") from None
    if (
        url.scheme not in ("http", "https")
        or not url.host
        or url.userinfo
        or url.query
        or url.fragment
    ):
        raise InvalidRequest(
            "api: give an https:// URL with no user, query or fragment, such as the stack's ApiUrl"
        )
    if url.scheme == "http" and not _is_loopback(url.host):
        raise InvalidRequest(
            "api: plain http would expose your credentials, and is for loopback only: use https://"
        )
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _spell(value: object) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return value if isinstance(value, str) else json.dumps(value)


def _object(response: httpx.Response) -> dict[str, Any]:
    try:
        data = response.json()
    except ValueError:
        return {}
    return data if isinstance(data, dict) else {}
