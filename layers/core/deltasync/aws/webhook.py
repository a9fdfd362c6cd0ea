"""Delivering an announcement to a URL, signed by the Standard Webhooks convention."""

import base64
import hmac
import json
from collections.abc import Mapping
from typing import Any

import httpx

from deltasync.clock import Clock
from deltasync.errors import SourceError
from deltasync.identity.ids import fingerprint

TIMEOUT_S = 15
MIN_KEY_BYTES = 24
IN_SECRET = "secret"  # in place of a URL that holds a token: whoever describes the stack can read its parameters


def deliver(url: str, secret: str | None, detail: Mapping[str, Any], clock: Clock) -> None:
    """Raises SourceError unless the answer is 2xx. Neither a redirect nor the answer's body is read."""
    words = (secret or "").split()
    if url == IN_SECRET:
        url = _url_among(words)
        words.remove(url)
    body = json.dumps(
        {"type": "deltasync.commit", "timestamp": detail["committedAt"], "data": detail}
    )
    # The manifest's id tells a commit from that of a rebuilt stream at the same cursor.
    message_id = (
        "msg_"
        + fingerprint([detail[name] for name in ("stack", "stream", "cursor", "manifestId")])[:32]
    )
    sent_s = str(int(clock.now()))
    signed = f"{message_id}.{sent_s}.{body}".encode()
    signatures = (
        f"v1,{base64.b64encode(hmac.digest(key, signed, 'sha256')).decode()}"
        for key in _keys(words)
    )
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": sent_s,
        "webhook-signature": " ".join(signatures),
    }
    try:
        with httpx.stream(
            "POST", url, content=body, headers=headers, timeout=TIMEOUT_S, trust_env=False
        ) as answer:
            status = answer.status_code
    except (
        httpx.HTTPError,
        httpx.InvalidURL,
    ) as error:  # its text may quote the URL, which may hold a token
        raise SourceError(
            "unreachable", f"the webhook could not be reached ({type(error).__name__})"
        ) from None
    if not httpx.codes.is_success(status):
        raise SourceError(f"http_{status}", f"the webhook answered {status}")


def _url_among(words: list[str]) -> str:
    urls = [word for word in words if word.startswith("https://")]
    if len(urls) != 1:
        raise SourceError(
            "secret_unknown",
            "the webhook's secret needs one https URL: write it after the key and a space",
        )
    return urls[0]


def _keys(words: list[str]) -> list[bytes]:
    """Several let a receiver change its key without missing a delivery."""
    try:
        keys = [base64.b64decode(word.removeprefix("whsec_"), validate=True) for word in words]
    except ValueError:
        keys = []
    if not keys or min(map(len, keys)) < MIN_KEY_BYTES:
        fix = f"write whsec_ and {MIN_KEY_BYTES} or more bytes in base64"
        message = f"the webhook's secret is missing or malformed: {fix}"
        raise SourceError("secret_unknown", message)
    return keys
