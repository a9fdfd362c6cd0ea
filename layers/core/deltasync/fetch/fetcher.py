"""Fetching over HTTP for one batch: redirects, retries and politeness, from many threads at once."""

import hashlib
import threading
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch import responses, robots
from deltasync.fetch.body import declared_bytes, read_body
from deltasync.fetch.client import HopClient
from deltasync.fetch.deadlines import BatchDeadline, ResponseDeadline
from deltasync.fetch.guard import hostname
from deltasync.fetch.hop import HopRequest, RawResponse
from deltasync.fetch.hosts import Host
from deltasync.fetch.port import KIB, BodyFields, Fetched, FetchRequest, FetchSettings
from deltasync.fetch.redirects import RedirectChain
from deltasync.identity.urls import host_of, normalize, origin_of

_MAX_DRAIN_BYTES = 64 * KIB
_MAX_SLOW_ATTEMPTS = {"timeout": 2, "too_slow": 1}  # Each of these costs a long wait.
_DECIDED_WITHOUT_A_REQUEST = ("host_down", "robots_")


@dataclass
class _Attempt:
    """One try at a URL, and how far it got."""

    number: int  # counted from 0
    chain: RedirectChain
    truncate: bool  # cut a body at the size limit, in place of refusing it
    host: Host | None = None  # the last one asked, which after a redirect is not the URL's own
    throttled: bool = False  # the host asked for a pause


class HttpFetcher:
    """The `Fetcher` for http and https URLs."""

    def __init__(self, settings: FetchSettings) -> None:
        self._settings = settings
        self._clock = settings.clock
        self._limits = settings.limits
        self._deadline = BatchDeadline(settings.clock, settings.deadline_s)
        self._hosts: dict[str, Host] = {}
        self._hosts_lock = threading.Lock()
        self._robots: dict[str, robots.RobotsRules] = {}
        self._client = HopClient(settings)

    def get(self, request: FetchRequest) -> Fetched:
        """Fetch a document. Raises SourceError if that fails, and OutOfTime if another batch should try."""
        if request.auth and RedirectChain(request, self._settings).sends_credentials:
            grant = self._settings.sessions.grant(request.auth)
            return grant.fetch(request, self._fetch, self._settings)
        return self._fetch(request)

    def sitemaps(self, origin: str) -> list[str]:
        """Return the sitemaps that robots.txt names. An unreadable file raises, as in `get`."""
        return self._robots_rules(origin_of(normalize(origin))).sitemaps()

    def export_hosts(self) -> dict[str, Any]:
        """Return the state of the hosts that were given and of those met since, as JSON."""
        with self._hosts_lock:
            met = {name: host.export() for name, host in self._hosts.items()}
        return {**self._settings.hosts, **met}

    def cancel(self) -> None:
        """Make every call, whether waiting, reading or yet to come, raise OutOfTime."""
        # The flag comes first: it is how a woken thread tells an interruption from the end of a body.
        self._deadline.cancelled = True
        self._client.close()

    def _host(self, url: str) -> Host:
        name = host_of(url)
        with self._hosts_lock:
            if name not in self._hosts:
                self._settings.policy.check_host(hostname(name))
                saved = self._settings.hosts.get(name, {})
                self._hosts[name] = Host(name, saved, self._deadline, self._limits)
            return self._hosts[name]

    def _robots_rules(self, origin: str) -> robots.RobotsRules:
        request = FetchRequest(f"{origin}/robots.txt", max_bytes=robots.MAX_BYTES)
        host = self._host(request.url)
        with host.robots_lock:
            if origin not in host.robots:
                host.robots[origin] = robots.download(lambda: self._fetch(request, truncate=True))
            if origin not in self._robots:
                self._robots[origin] = robots.RobotsRules(origin, host.robots[origin])
            return self._robots[origin]

    def _fetch(
        self, request: FetchRequest, token: str | None = None, *, truncate: bool = False
    ) -> Fetched:
        """Try a URL until it succeeds or fails permanently.

        This is not `retry()`: the count goes on from earlier batches, its limit depends on the failure,
        and the waits end at the batch's deadline or when it is cancelled.
        """
        chain = RedirectChain(request, self._settings, token)
        # Tries are counted across batches, or a URL whose tries outlast each would be handed back for ever.
        spent = self._host(chain.url).spent_attempts
        first_number = spent.pop(_request_key(request), 0) if spent else 0
        attempt = _Attempt(first_number, chain, truncate)
        max_attempts = max(self._limits.attempts, self._limits.throttled_attempts)
        try:
            while attempt.number < max_attempts:
                try:
                    return self._follow_redirects(attempt)
                except SourceError as error:
                    self._back_off_or_raise(error, attempt)
                chain = RedirectChain(request, self._settings, token)
                attempt = _Attempt(attempt.number + 1, chain, truncate)
        except OutOfTime:
            was_sent = attempt.host is not None
            used = attempt.number + 1 if was_sent else attempt.number
            if used:
                spent[_request_key(request)] = used
            raise
        message = "the host's pauses left no time to finish this URL"
        raise SourceError("timeout", message, transient=True, attempts=attempt.number)

    def _back_off_or_raise(self, error: SourceError, attempt: _Attempt) -> None:
        """Wait before the next try, or raise the failure if there is to be none."""
        if self._deadline.cancelled:
            raise OutOfTime from None
        tries = attempt.number + 1
        final_error = SourceError(error.reason, error.message, error.transient, tries)
        host = attempt.host
        if host is None or error.reason.startswith(_DECIDED_WITHOUT_A_REQUEST):
            raise final_error from None
        has_tries_left = tries < self._allowed_attempts(error, attempt)
        if not (error.transient and has_tries_left and host.worth_retrying):
            host.record_failure(error)
            raise final_error from None
        limits = self._limits
        wait_s = self._clock.backoff_s(attempt.number, limits.backoff_base_s, limits.backoff_cap_s)
        self._deadline.sleep(wait_s)

    def _allowed_attempts(self, error: SourceError, attempt: _Attempt) -> int:
        allowed = self._limits.throttled_attempts if attempt.throttled else self._limits.attempts
        return min(allowed, _MAX_SLOW_ATTEMPTS.get(error.reason, allowed))

    def _follow_redirects(self, attempt: _Attempt) -> Fetched:
        chain = attempt.chain
        while chain.redirects <= self._limits.redirects:
            response, body = self._send_in_turn(attempt)
            if responses.is_rolled_back(response, chain.presented_date):
                chain.sends_validators = False
                continue
            # HTML in place of robots.txt is an error page, wherever it points.
            may_refresh = not chain.request.url.endswith("/robots.txt")
            if may_refresh and chain.follow_refresh(body, response.headers.get("content-type")):
                continue
            if response.status not in responses.REDIRECTS:
                return responses.to_fetched(chain, response, body, self._clock.now())
            chain.follow(response.headers["location"], response.status)
        message = f"the URL redirects more than {self._limits.redirects} times"
        raise SourceError("too_many_redirects", message)

    def _send_in_turn(self, attempt: _Attempt) -> tuple[RawResponse, bytes]:
        """Send the chain's current hop, once robots.txt and the host's rate limit allow it."""
        chain = attempt.chain
        host = self._host(chain.url)
        hop = chain.next_hop()
        gap_s = 1 / self._settings.requests_per_second
        if chain.request.robots:
            rules = self._robots_rules(origin_of(chain.url))
            rules.check(chain.url, self._limits.max_crawl_delay_s)
            gap_s = max(gap_s, rules.crawl_delay_s)
        host.take_turn(gap_s)
        attempt.host = host
        try:
            return self._send(hop, attempt, host)
        except SourceError as error:
            if error.reason == "address_refused":
                # The host's other URLs need not wait their turn to hear the same.
                host.refusal = error.message
            raise

    def _send(self, hop: HopRequest, attempt: _Attempt, host: Host) -> tuple[RawResponse, bytes]:
        """Send one hop, read its body if that is the document, and tell the host how it went."""
        chain = attempt.chain
        body = b""
        with self._client.send(hop, ResponseDeadline(self._deadline, self._limits)) as response:
            chain.remember_cookies(response.set_cookies)
            error = responses.failure(response, chain.conditional)
            if error:
                self._apply_retry_after(response, error, attempt, host)
            if error or response.status >= HTTPStatus.MULTIPLE_CHOICES or hop.method == "HEAD":
                _drain(response)
            else:
                max_bytes = chain.request.max_bytes
                body = read_body(response, max_bytes, truncate=attempt.truncate)
        failed_transiently = error is not None and error.transient
        # A redirect says nothing of health: a proxy goes on giving them when the site behind it is down.
        if not failed_transiently and response.status not in responses.REDIRECTS:
            host.record_success()
        if error:
            raise error
        return response, body

    def _apply_retry_after(
        self, response: RawResponse, error: SourceError, attempt: _Attempt, host: Host
    ) -> None:
        """Pause the whole host if a failed response asks for that."""
        pause_s = None
        if error.transient or response.status == HTTPStatus.FORBIDDEN:
            pause_s = responses.retry_after_s(response.headers, self._clock.now())
        if pause_s is None and response.status == HTTPStatus.TOO_MANY_REQUESTS:
            doubled_s = self._limits.backoff_base_s * 2.0**attempt.number
            pause_s = min(doubled_s, self._limits.backoff_cap_s)
        if pause_s:
            host.pause(pause_s)
            attempt.throttled = True


def _request_key(request: FetchRequest) -> str:
    """Return the short name under which a request's tries are counted."""
    paging = request.body.paging if isinstance(request.body, BodyFields) else None
    identity = ascii((request.url, sorted(request.params.items()), paging))
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def _drain(response: RawResponse) -> None:
    """Read a short body that nobody wants, which lets the connection be used again."""
    has_no_body = response.status == HTTPStatus.NOT_MODIFIED
    length = 0 if has_no_body else declared_bytes(response.headers)
    if length is not None and length <= _MAX_DRAIN_BYTES:
        with suppress(Exception):  # The status is the answer, however the rest goes.
            for _ in response.chunks:
                pass
