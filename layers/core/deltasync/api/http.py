"""What a route takes and gives, and how an error becomes a reply."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from http import HTTPStatus
from typing import Any, Protocol, TypeVar, get_origin

from pydantic import Field

from deltasync.errors import (
    CursorGap,
    DeltaSyncError,
    InvalidRequest,
    KeyConflict,
    NotFound,
    StoreUnavailable,
)
from deltasync.model.base import Input, Model
from deltasync.model.request import Request, Stream
from deltasync.model.result import Result
from deltasync.storage.ports import Store

Q = TypeVar("Q", bound=Input)
HEADERS = {
    "Content-Type": "application/json",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
MAX_EXPONENT = 100

_STATUSES: dict[type, HTTPStatus] = {
    KeyConflict: HTTPStatus.CONFLICT,
    CursorGap: HTTPStatus.CONFLICT,
    InvalidRequest: HTTPStatus.BAD_REQUEST,
    NotFound: HTTPStatus.NOT_FOUND,
    StoreUnavailable: HTTPStatus.SERVICE_UNAVAILABLE,
}


class InStream(Input):
    stream: Stream = "default"


class Problem(Model):
    error: str | None = Field(
        None, description="A stable code. The gateway's own answers have none."
    )
    message: str


class RunStarter(Protocol):
    @property
    def store(self) -> Store: ...

    def start(self, request: Request) -> Result:
        """Start a `sync` or `forget`, without waiting for it."""


@dataclass(frozen=True)
class Call:
    params: Mapping[str, str] = field(default_factory=dict)  # from the path
    query: Mapping[str, str] = field(
        default_factory=dict
    )  # a repeated name's values are joined with commas
    body: bytes = b""

    def parse(self, model: type[Q]) -> Q:
        """Those parameters, of the path and the query, that are fields of this model."""
        given = {**self.query, **self.params}
        lists = {
            about.alias or name: get_origin(about.annotation) is tuple
            for name, about in model.model_fields.items()
        }
        return model.parse(
            {
                name: text.split(",") if lists[name] else text
                for name, text in given.items()
                if name in lists
            }
        )

    def json(self) -> dict[str, Any]:
        try:
            data = json.loads(self.body, parse_float=_exact)
        except (ValueError, RecursionError, ArithmeticError) as error:
            raise InvalidRequest(
                f"the body is not JSON ({error}): send the request as a JSON object"
            ) from None
        if not isinstance(data, dict):
            raise InvalidRequest(
                'the body must be a JSON object, such as {"sources": […], "maxCostUsd": "1.00"}'
            )
        return data


@dataclass(frozen=True)
class Reply:
    data: Mapping[str, Any]
    status: HTTPStatus = HTTPStatus.OK

    @property
    def headers(self) -> dict[str, str]:
        return HEADERS | (
            {"Retry-After": "1"} if self.status == HTTPStatus.SERVICE_UNAVAILABLE else {}
        )

    @property
    def body(self) -> str:
        """An error may quote a lone surrogate from the request. Its backslash form is also its JSON escape."""
        text = json.dumps(self.data, ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class Route:
    method: str
    path: str  # with parameters in braces, as in OpenAPI and API Gateway
    run: Callable[[RunStarter, Call], Reply]
    summary: str
    reply: type[Model]
    query: tuple[
        type[Input], ...
    ] = ()  # their fields are the parameters, of the path and of the query
    body: type[Input] | None = None
    public: bool = False
    starts_runs: bool = False

    @property
    def query_names(self) -> list[str]:
        names = (
            about.alias or name
            for model in self.query
            for name, about in model.model_fields.items()
        )
        return [name for name in names if f"{{{name}}}" not in self.path]

    def respond(
        self, backend: RunStarter, call: Call, on_fault: Callable[[Exception], None]
    ) -> Reply:
        """Never raises. `on_fault` hears of every error that is not the caller's."""
        try:
            if unknown := sorted(call.query.keys() - self.query_names):
                known = ", ".join(self.query_names) or "none"
                raise InvalidRequest(
                    f"unknown query parameter {unknown[0][:100]!r}: this route takes {known}"
                )
            return self.run(backend, call)
        except Exception as error:
            reply = error_reply(error, self.public)
            if reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                on_fault(error)
            return reply


def _exact(digits: str) -> Decimal:
    """Floats never touch money. A number such as 1e99999999 would take minutes to turn into an integer field."""
    if abs((number := Decimal(digits)).adjusted()) > MAX_EXPONENT:
        raise InvalidRequest(f"the number {digits[:40]} is out of the range of every field")
    return number


def error_reply(error: Exception, public: bool = False) -> Reply:
    """The text of a fault names tables and buckets, so a public route withholds it. That of a bug is never shown."""
    status = next(
        (_STATUSES[k] for k in type(error).__mro__ if k in _STATUSES),
        HTTPStatus.INTERNAL_SERVER_ERROR,
    )
    code = error.code if isinstance(error, DeltaSyncError) else "internal"
    withheld = code == "internal" or (public and status >= HTTPStatus.INTERNAL_SERVER_ERROR)
    message = "the service could not answer: its log says why" if withheld else str(error)
    return Reply(Problem(error=code, message=message).model_dump(), status)
