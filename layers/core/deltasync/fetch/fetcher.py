"""Fetching for one batch: redirects, retries and manners, from many threads at once."""

import hashlib
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from deltasync.clock import Clock
from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch import responses as answers
from deltasync.fetch import robots
from deltasync.fetch.body import declared_bytes, read_body
from deltasync.fetch.deadlines import Deadline, ResponseDeadline
from deltasync.fetch.guard import AddressPolicy, hostname
from deltasync.fetch.hosts import Host
from deltasync.fetch.port import KIB, Fetched, FetchRequest, Limits
from deltasync.fetch.redirects import RedirectChain
from deltasync.fetch.secrets import Secrets
from deltasync.fetch.wire import RawResponse, Request, Resolver, Wire
from deltasync.identity.urls import host_of, normalize, origin_of

if TYPE_CHECKING:
    import httpx

_MAX_DRAIN_BYTES = 64 * KIB
_DEFAULT_LIMITS = Limits()


@dataclass
class _Attempt:
    """How far one try got. `host` is the last one asked, which after a redirect is not the URL's own."""

    number: int
    host: Host | None = None
    throttled: bool = False


class HttpFetcher:
    """`deadline` is on `clock.monotonic`. `hosts` is what the previous batch's `export_hosts` gave."""

    def __init__(
        self,
        *,
        policy: AddressPolicy,
        secrets: Secrets,
        clock: Clock,
        requests_per_second: float,
        deadline: float | None = None,
        hosts: dict[str, Any] | None = None,
        transport: "httpx.BaseTransport | None" = None,
        resolver: Resolver | None = None,
        limits: Limits = _DEFAULT_LIMITS,
    ) -> None:
        self._policy, self._secrets, self._clock, self._limits = policy, secrets, clock, limits
        self._gap_s = 1 / requests_per_second
        self._deadline = Deadline(clock, deadline)
        self._saved_hosts = hosts or {}
        self._hosts: dict[str, Host] = {}
        self._hosts_lock = threading.Lock()
        self._robots: dict[str, robots.Robots] = {}
        self._wire = _open_wire(transport, policy, resolver, limits)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def get(self, ask: FetchRequest) -> Fetched:
        """Raises SourceError if the document cannot be had, and OutOfTime if another batch should try."""
        return self._fetch(ask, cut=False)

    def sitemaps(self, origin: str) -> list[str]:
        """The sitemaps that robots.txt names. Raises as `get` does: an unreadable file is not an empty list."""
        return self._rules(origin_of(normalize(origin))).sitemaps()

    def export_hosts(self) -> dict[str, Any]:
        """JSON for the next batch: the hosts given, and those met since, which includes the targets of redirects."""
        with self._hosts_lock:
            return self._saved_hosts | {name: host.export() for name, host in self._hosts.items()}

    def cancel(self) -> None:
        """Make every call, whether waiting, reading or yet to come, raise OutOfTime."""
        self._deadline.cancelled = True
        self._wire.close()

    def _host(self, url: str) -> Host:
        name = host_of(url)
        with self._hosts_lock:
            if name not in self._hosts:
                self._policy.check_host(hostname(name))
                self._hosts[name] = Host(
                    name, self._saved_hosts.get(name, {}), self._deadline, self._limits
                )
            return self._hosts[name]

    def _rules(self, origin: str) -> robots.Robots:
        ask = FetchRequest(f"{origin}/robots.txt", max_bytes=robots.MAX_BYTES)
        host = self._host(ask.url)
        with host.robots_lock:
            if origin not in host.robots:
                host.robots[origin] = robots.download(lambda: self._fetch(ask, cut=True))
            if origin not in self._robots:
                self._robots[origin] = robots.Robots(origin, host.robots[origin])
            return self._robots[origin]

    def _fetch(self, ask: FetchRequest, cut: bool) -> Fetched:
        route = RedirectChain(ask, self._secrets)
        # Tries are counted across batches, or a URL whose tries outlast every batch would be handed back for ever.
        spent = self._host(route.url).spent_attempts
        attempt = _Attempt(spent.pop(_key(ask), 0) if spent else 0)
        try:
            while attempt.number < max(self._limits.attempts, self._limits.throttled_attempts):
                try:
                    return self._follow(route, attempt, cut)
                except SourceError as error:
                    self._back_off_or_raise(error, attempt)
                route, attempt = RedirectChain(ask, self._secrets), _Attempt(attempt.number + 1)
        except OutOfTime:
            if used := attempt.number + (attempt.host is not None):
                spent[_key(ask)] = used
            raise
        raise SourceError(
            "timeout", "the host's pauses left no time to finish this URL", True, attempt.number
        )

    def _back_off_or_raise(self, error: SourceError, attempt: _Attempt) -> None:
        if self._deadline.cancelled:
            raise OutOfTime from None
        limits, host = self._limits, attempt.host
        if host is None or error.reason.startswith(
            ("host_down", "robots_")
        ):  # Decided without asking anyone.
            raise SourceError(
                error.reason, error.message, error.transient, attempt.number + 1
            ) from None
        allowed = limits.throttled_attempts if attempt.throttled else limits.attempts
        if error.reason in ("timeout", "too_slow"):  # These cost a long wait each.
            allowed = min(allowed, 2 if error.reason == "timeout" else 1)
        if not (error.transient and attempt.number + 1 < allowed and host.worth_retrying):
            host.failed(error)
            raise SourceError(
                error.reason, error.message, error.transient, attempt.number + 1
            ) from None
        self._deadline.sleep(
            self._clock.backoff_s(attempt.number, limits.backoff_base_s, limits.backoff_cap_s)
        )

    def _follow(self, route: RedirectChain, attempt: _Attempt, cut: bool) -> Fetched:
        while route.redirects <= self._limits.redirects:
            reply, body = self._exchange(route, attempt, cut)
            if reply.status not in answers.REDIRECTS:
                return answers.response(route, reply, body, self._clock.now())
            route.follow(reply.headers["location"], reply.status in answers.PERMANENT_REDIRECTS)
        raise SourceError(
            "too_many_redirects", f"the URL redirects more than {self._limits.redirects} times"
        )

    def _exchange(
        self, route: RedirectChain, attempt: _Attempt, cut: bool
    ) -> tuple[RawResponse, bytes]:
        host, gap_s, request = self._host(route.url), self._gap_s, route.request()
        if route.ask.robots:
            gap_s = max(
                gap_s,
                self._rules(origin_of(route.url)).admit(route.url, self._limits.max_crawl_delay_s),
            )
        host.take_turn(gap_s)
        attempt.host = host
        try:
            return self._send(request, route, attempt, host, cut)
        except SourceError as error:
            if (
                error.reason == "address_refused"
            ):  # The host's other URLs need not wait their turn to hear the same.
                host.refusal = error.message
            raise

    def _send(
        self, request: Request, route: RedirectChain, attempt: _Attempt, host: Host, cut: bool
    ) -> tuple[RawResponse, bytes]:
        body = b""
        with self._wire.send(request, ResponseDeadline(self._deadline, self._limits)) as reply:
            error = answers.failure(reply, route.conditional)
            if error:
                attempt.throttled = self._heed(reply, host, attempt.number, error.transient)
            if error or reply.status >= 300:
                _drain(reply)
            else:
                body = read_body(reply.chunks, reply.headers, route.ask.max_bytes, cut=cut)
        # A redirect says nothing of health: a proxy goes on giving them when the site behind it is down.
        if not (error and error.transient) and reply.status not in answers.REDIRECTS:
            host.answered()
        if error:
            raise error
        return reply, body

    def _heed(self, reply: RawResponse, host: Host, attempt_number: int, transient: bool) -> bool:
        """Pause the whole host if a failure asks for that, and say whether it did."""
        pause_s = (
            answers.retry_after_s(reply.headers, self._clock.now())
            if transient or reply.status == 403
            else None
        )
        if pause_s is None and reply.status == 429:
            pause_s = min(
                self._limits.backoff_base_s * 2.0**attempt_number, self._limits.backoff_cap_s
            )
        if pause_s:
            host.pause(pause_s)
        return bool(pause_s)


def _open_wire(
    transport: "httpx.BaseTransport | None",
    policy: AddressPolicy,
    resolver: Resolver | None,
    limits: Limits,
) -> Wire:
    if transport is None:
        from deltasync.fetch.network import Network

        return Network(policy, resolver, limits)
    from deltasync.fetch.injected import TransportWire

    return TransportWire(transport, policy, resolver, limits)


def _key(ask: FetchRequest) -> str:
    return hashlib.sha256(ascii((ask.url, sorted(ask.params.items()))).encode()).hexdigest()[:16]


def _drain(reply: RawResponse) -> None:
    """Read a short body that nobody wants, which lets the connection be used again."""
    length = 0 if reply.status == 304 else declared_bytes(reply.headers)
    if length is not None and length <= _MAX_DRAIN_BYTES:
        with suppress(Exception):  # The status is the answer, however the rest goes.
            for _ in reply.chunks:
                pass
