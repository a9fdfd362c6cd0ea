"""A request on its way to the submit function. A list of 100,000 URLs passes Lambda's limit unless it is compressed."""

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

from deltasync.errors import InvalidRequest
from deltasync.model.request import Request

MAX_PAYLOAD_BYTES = 6_000_000  # what Lambda takes in one call
MAX_REQUEST_BYTES = 40_000_000  # what the function's memory takes


def pack(request: Request) -> bytes:
    """Encode a request as the payload of a call, compressed if it is large."""
    given = json.dumps(request.as_given(), separators=(",", ":")).encode()
    payload = b'{"request":%b}' % given
    if len(payload) > MAX_PAYLOAD_BYTES:
        payload = b'{"packed":"%b"}' % base64.b64encode(zlib.compress(given))
    if len(payload) > MAX_PAYLOAD_BYTES or len(given) > MAX_REQUEST_BYTES:
        raise InvalidRequest(
            f"`sources` makes the request {len(given):,} bytes, and a stack takes {MAX_REQUEST_BYTES:,} if they "
            f"compress to {MAX_PAYLOAD_BYTES * 3 // 4:,}: split it, or use `discover`"
        )
    return payload


def unpack(event: Mapping[str, Any]) -> Request:
    """Decode the request that `pack` encoded."""
    if "packed" not in event:
        return Request.parse(event.get("request"))
    try:
        compressed = base64.b64decode(event["packed"])
        given = json.loads(zlib.decompressobj().decompress(compressed, MAX_REQUEST_BYTES))
    except (TypeError, ValueError, RecursionError, zlib.error):
        raise InvalidRequest(
            f"packed: must be base64 of zlib of at most {MAX_REQUEST_BYTES:,} bytes of JSON"
        ) from None
    return Request.parse(given)
