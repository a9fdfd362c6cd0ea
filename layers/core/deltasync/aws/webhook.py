"""Delivering an announcement to a URL, signed by the Standard Webhooks convention."""

import base64
import hmac
import json
from collections.abc import Iterable, Mapping
from typing import Any

import httpx
from aws_lambda_powertools.utilities.data_classes import SQSRecord

from deltasync.aws import telemetry
from deltasync.aws.queue_messages import defer_messages, with_backoff
from deltasync.aws.runtime import Runtime
from deltasync.aws.telemetry import logger
from deltasync.clock import Clock
from deltasync.errors import SourceError
from deltasync.identity.ids import fingerprint

TIMEOUT_S = 15
MIN_KEY_BYTES = 24
IN_SECRET = "secret"  # in place of a URL that holds a token: whoever describes the stack can read its parameters


def deliver_messages(runtime: Runtime, messages: Iterable[SQSRecord]) -> dict[str, Any]:
    """Deliver the announcement in each message, and defer those that fail. Returns the partial batch response."""
    deferrals = []
    for message in messages:
        detail = message.json_body["detail"]
        try:
            secret = runtime.secrets.value(f"deltasync-webhook/{runtime.stack}")
            deliver(runtime.setting("WEBHOOK_URL"), secret, detail, runtime.clock)
        except SourceError as error:
            logger.warning(
                "webhook not delivered",
                stream=detail["stream"],
                cursor=detail["cursor"],
                error=str(error),
            )
            telemetry.count(runtime.stack, {"WebhookErrors": 1})
            deferrals.append(with_backoff(message))
    return defer_messages(runtime, runtime.setting("WEBHOOK_QUEUE_URL"), deferrals)


def deliver(url: str, secret: str | None, detail: Mapping[str, Any], clock: Clock) -> None:
    """Sign and post one announcement. Raises SourceError unless the answer is 2xx."""
    words = (secret or "").split()
    if url == IN_SECRET:
        url = _url_among(words)
        words.remove(url)
    body = json.dumps(
        {"type": "deltasync.commit", "timestamp": detail["committedAt"], "data": detail}
    )
    message_id = _message_id(detail)
    sent_s = str(int(clock.now()))
    signed = f"{message_id}.{sent_s}.{body}".encode()
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": sent_s,
        "webhook-signature": " ".join(_signature(key, signed) for key in _keys(words)),
    }
    status = _post(url, body, headers)
    if not httpx.codes.is_success(status):
        raise SourceError(f"http_{status}", f"the webhook answered {status}")


def _message_id(detail: Mapping[str, Any]) -> str:
    # The manifest's id tells a commit from that of a rebuilt stream at the same cursor.
    commit = [detail[name] for name in ("stack", "stream", "cursor", "manifestId")]
    return "msg_" + fingerprint(commit)[:32]


def _signature(key: bytes, signed: bytes) -> str:
    digest = hmac.digest(key, signed, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def _post(url: str, body: str, headers: dict[str, str]) -> int:
    """Post a body, and return the status. No redirect is followed, and the answer's body is not read."""
    try:
        with httpx.stream(
            "POST", url, content=body, headers=headers, timeout=TIMEOUT_S, trust_env=False
        ) as answer:
            return answer.status_code
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        # The error's text may quote the URL, which may hold a token.
        raise SourceError(
            "unreachable", f"the webhook could not be reached ({type(error).__name__})"
        ) from None


def _url_among(words: list[str]) -> str:
    urls = [word for word in words if word.startswith("https://")]
    if len(urls) != 1:
        raise SourceError(
            "secret_unknown",
            "the webhook's secret needs one https URL: write it after the key and a space",
        )
    return urls[0]


def _keys(words: list[str]) -> list[bytes]:
    """Decode the signing keys. With several, a receiver can change its key without missing a delivery."""
    try:
        keys = [base64.b64decode(word.removeprefix("whsec_"), validate=True) for word in words]
    except ValueError:
        keys = []
    if not keys or min(map(len, keys)) < MIN_KEY_BYTES:
        fix = f"write whsec_ and {MIN_KEY_BYTES} or more bytes in base64"
        message = f"the webhook's secret is missing or malformed: {fix}"
        raise SourceError("secret_unknown", message)
    return keys
