"""A wire over any httpx transport, such as the MockTransport of a test or a simulation."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import httpx

from deltasync.errors import SourceError
from deltasync.fetch import wire
from deltasync.fetch.deadlines import ResponseDeadline
from deltasync.fetch.guard import AddressPolicy, literal
from deltasync.fetch.port import Limits


class TransportWire:
    """The transport does its own dialling, so a name's addresses are checked only if a resolver is given."""

    def __init__(
        self,
        transport: httpx.BaseTransport,
        policy: AddressPolicy,
        resolver: wire.Resolver | None,
        limits: Limits,
    ) -> None:
        self._transport, self._policy, self._resolver = transport, policy, resolver
        self._extensions = {
            "timeout": httpx.Timeout(limits.silence_s, connect=limits.connect_s).as_dict()
        }

    @contextmanager
    def send(
        self, request: wire.Request, allowance: ResponseDeadline
    ) -> Iterator[wire.RawResponse]:
        if self._resolver or literal(request.name):
            wire.admitted_addresses(request, self._policy, self._resolver or wire.system_resolver)
        elif request.exposes_secret:
            raise wire.insecure(request.name)
        response = None
        try:
            outgoing = httpx.Request(
                "GET", request.url, headers=request.headers, extensions=self._extensions
            )
            with closing(response := self._transport.handle_request(outgoing)):
                yield wire.RawResponse(
                    response.status_code, response.headers.raw, _chunks(response, allowance)
                )
        except httpx.InvalidURL:
            raise SourceError("bad_url", "the transport cannot send this URL") from None
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise SourceError(
                "connect", f"could not connect to {request.name}", transient=True
            ) from None
        except httpx.TimeoutException:
            raise wire.timed_out() from None
        except (httpx.HTTPError, OSError):
            raise wire.broken_off(in_body=response is not None) from None

    def close(self) -> None:
        """The transport belongs to the caller, who may give it to the next fetcher."""


def _chunks(response: httpx.Response, allowance: ResponseDeadline) -> Iterator[bytes]:
    assert isinstance(response.stream, httpx.SyncByteStream)
    for chunk in response.stream:
        allowance.received_bytes += len(chunk)
        allowance.left_s()
        yield chunk
