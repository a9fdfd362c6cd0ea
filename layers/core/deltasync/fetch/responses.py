"""What a reply's status and headers mean."""

from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Literal

from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched, Validators
from deltasync.fetch.redirects import RedirectChain
from deltasync.fetch.wire import RawResponse

REDIRECTS = {301, 302, 303, 307, 308}
PERMANENT_REDIRECTS = {301, 308}

# A date has whole seconds, so a second edit just after the response could leave Last-Modified as it was.
_SETTLED_S = 2
_MAX_VALIDATOR_CHARS = 1024
_OUTCOMES: dict[int, Literal["content", "unchanged", "gone"]] = {
    304: "unchanged",
    404: "gone",
    410: "gone",
}
_PHRASES = {status.value: f" {status.phrase}" for status in HTTPStatus}
_MENDS = {
    401: ": check the credentials in the source's `headers`",
    403: ": the site may want credentials in `headers`, or may not admit robots",
    429: ": lower `requestsPerSecond`",
}


def failure(reply: RawResponse, conditional: bool) -> SourceError | None:
    """Why this reply is neither a document, nor a redirect, nor evidence that the document is gone."""
    status, headers = reply.status, reply.headers
    if headers.get("cf-mitigated") == "challenge" or headers.get("x-amzn-waf-action") in (
        "challenge",
        "captcha",
    ):
        return SourceError(
            "challenge",
            f"the site sent a bot challenge (HTTP {status}): ask its owner to admit you",
        )
    whole = 200 <= status < 300 and status != 206
    if whole or status in (404, 410) or (status == 304 and conditional):
        return None
    if status in REDIRECTS and headers.get("location"):
        return None
    transient = status in (408, 425, 429) or (status >= 500 and status not in (501, 505))
    message = f"the server answered {status}{_PHRASES.get(status, '')}{_MENDS.get(status, '')}"
    return SourceError(f"http_{status}", message, transient)


def retry_after_s(headers: dict[str, str], now_s: float) -> float | None:
    value = headers.get("retry-after", "").strip()
    if value.replace(".", "", 1).isdecimal():
        return min(float(value), 1e9)
    until_s = _seconds(value)
    # Measured against the server's own Date, since its clock and ours may differ.
    return None if until_s is None else max(0.0, until_s - (_seconds(headers.get("date")) or now_s))


def response(route: RedirectChain, reply: RawResponse, body: bytes, now_s: float) -> Fetched:
    def header(name: str) -> str | None:
        return route.scrubber.text(reply.headers.get(name, "")) or None

    return Fetched(
        status=reply.status,
        outcome=_OUTCOMES.get(reply.status, "content"),
        reason=f"http_{reply.status}",
        summary=f"the server answered {reply.status}",
        withdrawn=reply.status == HTTPStatus.GONE,
        declared_empty=reply.status == HTTPStatus.NO_CONTENT,
        url=route.identity,
        final_url=route.url,
        content_type=header("content-type"),
        validators=_validators(route, reply.headers, now_s),
        link_header=header("link"),
        body=route.scrubber.body(body),
        redirected=route.redirects > 0,
        scrub=route.scrubber.body,
    )


def _validators(route: RedirectChain, headers: dict[str, str], now_s: float) -> Validators:
    def usable(name: str) -> str | None:
        value = headers.get(name, "")
        return (
            value
            if 0 < len(value) <= _MAX_VALIDATOR_CHARS and route.scrubber.text(value) == value
            else None
        )

    if not route.permanent:  # They describe another URL than the one that they would be kept under.
        return Validators()
    last_modified = usable("last-modified")
    modified_s = _seconds(last_modified)
    settled = (
        modified_s is not None
        and (_seconds(headers.get("date")) or now_s) - modified_s >= _SETTLED_S
    )
    return Validators(usable("etag"), last_modified if settled else None)


def _seconds(http_date: str | None) -> float | None:
    if not http_date:
        return None
    try:
        moment = parsedate_to_datetime(http_date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
