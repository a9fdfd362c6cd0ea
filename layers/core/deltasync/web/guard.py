"""Keeping other web pages out. Any page in the user's browser can send requests to loopback."""

import re
from http import HTTPStatus
from wsgiref.types import WSGIEnvironment

from deltasync.api.http import Reply

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-DNS-Prefetch-Control": "off",
}

# Any port, so that a tunnel works. A page that rebinds its own name to loopback still sends that name.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?", re.IGNORECASE)


def refusal(request: WSGIEnvironment) -> Reply | None:
    """Return the reply that refuses a request, or None if it may go on."""
    host = request.get("HTTP_HOST", "")
    if not _LOOPBACK.fullmatch(host):
        return _refuse(HTTPStatus.FORBIDDEN, "this server answers only as 127.0.0.1 or localhost")

    is_read = request["REQUEST_METHOD"] in ("GET", "HEAD")
    from_other_site = request.get("HTTP_SEC_FETCH_SITE", "none") not in ("none", "same-origin")
    from_other_origin = request.get("HTTP_ORIGIN") not in (None, f"http://{host}")
    # The page that holds a link sees nothing of where it leads.
    followed_link = is_read and request.get("HTTP_SEC_FETCH_DEST") == "document"
    if from_other_origin or (from_other_site and not followed_link):
        return _refuse(HTTPStatus.FORBIDDEN, "other web pages may not call this server")

    # A browser sends this type to another origin only after a preflight, which is never granted.
    media_type = request.get("CONTENT_TYPE", "").partition(";")[0].strip().lower()
    if not is_read and media_type != "application/json":
        return _refuse(
            HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send the header Content-Type: application/json"
        )
    return None


def _refuse(status: HTTPStatus, message: str) -> Reply:
    code = "forbidden" if status == HTTPStatus.FORBIDDEN else "invalid_request"
    return Reply({"error": code, "message": message}, status)
