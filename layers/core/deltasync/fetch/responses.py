"""What a response's status and headers mean."""

from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus

from deltasync.errors import SourceError
from deltasync.fetch.body import may_be_cut
from deltasync.fetch.hop import RawResponse
from deltasync.fetch.port import Fetched, FetchOutcome, Validators
from deltasync.fetch.redirects import RedirectChain
from deltasync.fetch.scrub import Scrubber

REDIRECTS = {301, 302, 303, 307, 308}

# A date has whole seconds, so a second edit just after the response could leave Last-Modified as it was.
_MIN_LAST_MODIFIED_AGE_S = 2
_MAX_VALIDATOR_CHARS = 1024
_MAX_RETRY_AFTER_S = 1e9
_OUTCOMES: dict[int, FetchOutcome] = {304: "unchanged", 404: "gone", 410: "gone"}
_TRANSIENT_CLIENT_ERRORS = {408, 425, 429}
_PERMANENT_SERVER_ERRORS = {501, 505}
_PHRASES = {status.value: f" {status.phrase}" for status in HTTPStatus}
_FIXES = {
    401: ": check the credentials in the source's `headers` or `auth`",
    403: ": the site may want credentials in `headers`, or may not admit robots",
    429: ": lower `requestsPerSecond`",
}


def failure(response: RawResponse, conditional: bool) -> SourceError | None:
    """Return the error that a response amounts to, or None if it is an outcome or a redirect."""
    status = response.status
    if _is_bot_challenge(response.headers):
        message = f"the site sent a bot challenge (HTTP {status}): ask its owner to admit you"
        return SourceError("challenge", message)
    is_whole_document = 200 <= status < 300 and status != HTTPStatus.PARTIAL_CONTENT
    is_gone = _OUTCOMES.get(status) == "gone"
    is_unchanged = status == HTTPStatus.NOT_MODIFIED and conditional
    is_redirect = status in REDIRECTS and bool(response.headers.get("location"))
    if is_whole_document or is_gone or is_unchanged or is_redirect:
        return None
    message = f"the server answered {status}{_PHRASES.get(status, '')}{_FIXES.get(status, '')}"
    return SourceError(f"http_{status}", message, _is_transient(status))


def retry_after_s(headers: dict[str, str], now_s: float) -> float | None:
    """Return the pause that Retry-After asks for, in seconds or as a date, if it is valid."""
    value = headers.get("retry-after", "").strip()
    is_number = value.replace(".", "", 1).isdecimal()
    if is_number:
        return min(float(value), _MAX_RETRY_AFTER_S)
    until_s = _parse_date(value)
    if until_s is None:
        return None
    return max(0.0, until_s - _server_time_s(headers, now_s))


def is_rolled_back(response: RawResponse, presented_date: str | None) -> bool:
    """Tell whether a 304 is for an older file than the one whose date was presented."""
    if response.status != HTTPStatus.NOT_MODIFIED:
        return False
    presented_s = _parse_date(presented_date)
    modified_s = _parse_date(response.headers.get("last-modified"))
    return presented_s is not None and modified_s is not None and modified_s < presented_s


def to_fetched(chain: RedirectChain, response: RawResponse, body: bytes, now_s: float) -> Fetched:
    """Turn the last response of a chain into what the steps see, with no secret left in it."""
    scrubber = chain.scrubber
    headers = response.headers
    # Behind a temporary redirect, validators describe another URL than the one they would be kept under.
    has_validators = chain.permanent and chain.request.method == "GET"
    validators = _validators(headers, scrubber, now_s) if has_validators else Validators()
    outcome = _OUTCOMES.get(response.status, "content")
    doubtful = outcome == "content" and may_be_cut(headers, body)
    if doubtful:
        validators = Validators()  # They describe the whole document, and would pin a part of it.
    return Fetched(
        outcome=outcome,
        reason=f"http_{response.status}",
        summary=f"the server answered {response.status}",
        url=chain.identity,
        final_url=chain.url,
        content_type=scrubber.text(headers.get("content-type", "")) or None,
        validators=validators,
        link_header=scrubber.text(headers.get("link", "")) or None,
        headers={name: scrubber.text(value) for name, value in headers.items()},
        body=scrubber.body(body),
        redirected=chain.redirects > 0,
        refreshed=chain.refreshed,
        withdrawn=response.status == HTTPStatus.GONE,
        declared_empty=response.status == HTTPStatus.NO_CONTENT,
        may_be_cut=doubtful,
        scrub=scrubber.body,
    )


def _is_bot_challenge(headers: dict[str, str]) -> bool:
    from_cloudflare = headers.get("cf-mitigated") == "challenge"
    from_aws_waf = headers.get("x-amzn-waf-action") in ("challenge", "captcha")
    return from_cloudflare or from_aws_waf


def _is_transient(status: int) -> bool:
    if status >= 500:
        return status not in _PERMANENT_SERVER_ERRORS
    return status in _TRANSIENT_CLIENT_ERRORS


def _validators(headers: dict[str, str], scrubber: Scrubber, now_s: float) -> Validators:
    etag = _storable(headers.get("etag", ""), scrubber)
    last_modified = _storable(headers.get("last-modified", ""), scrubber)
    modified_s = _parse_date(last_modified)
    if modified_s is None:
        return Validators(etag)
    age_s = _server_time_s(headers, now_s) - modified_s
    return Validators(etag, last_modified if age_s >= _MIN_LAST_MODIFIED_AGE_S else None)


def _storable(validator: str, scrubber: Scrubber) -> str | None:
    """Return a validator unless it is empty, is too long or holds a secret."""
    if not 0 < len(validator) <= _MAX_VALIDATOR_CHARS:
        return None
    holds_secret = scrubber.text(validator) != validator
    return None if holds_secret else validator


def _server_time_s(headers: dict[str, str], now_s: float) -> float:
    """Return the server's own Date if it sent one, since its clock and ours may differ."""
    return _parse_date(headers.get("date")) or now_s


def _parse_date(http_date: str | None) -> float | None:
    """Return an HTTP date as Unix seconds, or None if it is not valid."""
    if not http_date:
        return None
    try:
        moment = parsedate_to_datetime(http_date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
