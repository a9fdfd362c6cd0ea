"""Access tokens by the client credentials grant of OAuth 2.0 (RFC 6749, section 4.4)."""

import json
import math
import re
import threading
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote_plus, urlencode

from deltasync.errors import SourceError
from deltasync.fetch.port import KIB, Fetched, FetchRequest, FetchSettings
from deltasync.fetch.secrets import REFERENCE, references
from deltasync.identity.urls import host_of
from deltasync.model.auth import OAuth
from deltasync.model.body import FORM

# Fetches a request, with an access token if there is one.
Send = Callable[[FetchRequest, str | None], Fetched]

_MAX_ANSWER_BYTES = 256 * KIB
_MAX_RENEWALS = 2  # for one URL
_RENEW_EARLY_S = 30
_TOKEN = re.compile(r"[\x21-\x7e]{1,16384}")
_CLIENT_REFUSED = ("http_400", "http_401", "http_403")


@dataclass(repr=False)
class _Token:
    value: str
    renew_at_s: float
    # It replaced a token that was refused, and has itself not been accepted yet.
    on_trial: bool = False


class Grant:
    """One client's current token, for many threads at once."""

    def __init__(self, auth: OAuth) -> None:
        self._auth = auth
        self._lock = threading.Lock()
        self._token: _Token | None = None
        self._refusal: SourceError | None = None

    def fetch(self, request: FetchRequest, send: Send, settings: FetchSettings) -> Fetched:
        """Fetch with a token, and again with a new one if the server answers 401."""
        # A token is worth as much as its secret. If it could go where that may not, a request could
        # have it sent to a host of its own choice.
        for name in references(self._auth.client_secret):
            settings.secrets.reveal(name, host_of(request.origin or request.url))
        token = self._current(send, settings, refused=None)
        for _ in range(_MAX_RENEWALS):
            try:
                return _fetch_with(token, request, send)
            except SourceError as error:
                if error.reason != "http_401":
                    raise
                renewed = self._current(send, settings, refused=token)
                if renewed is token:
                    raise
                token = renewed
        return _fetch_with(token, request, send)

    def _current(self, send: Send, settings: FetchSettings, refused: _Token | None) -> _Token:
        """Return the token to use, which is a new one if the last has expired or was refused."""
        with self._lock:
            if self._refusal:
                raise SourceError(*self._refusal.args)
            token = self._token
            if token and settings.clock.monotonic() < token.renew_at_s:
                # Where a new token did not help, a whole site must not ask for one more for each page.
                is_worth_renewing = token is refused and not token.on_trial
                if not is_worth_renewing:
                    return token
            self._token = self._request_token(send, settings)
            self._token.on_trial = refused is not None
            return self._token

    def _request_token(self, send: Send, settings: FetchSettings) -> _Token:
        try:
            answer = _ask(self._auth, send, settings)
            return _read_token(answer, settings.clock.monotonic())
        except SourceError as error:
            failure = _token_failure(self._auth, error)
            if not failure.transient:
                self._refusal = (
                    failure  # Trying a wrong secret for each page could lock the client out.
                )
            raise failure from None


def _fetch_with(token: _Token, request: FetchRequest, send: Send) -> Fetched:
    fetched = send(request, token.value)
    token.on_trial = False
    return fetched


def _ask(auth: OAuth, send: Send, settings: FetchSettings) -> Fetched:
    """Ask for a token with the credentials in a Basic header, or if that is refused in the form.

    The RFC requires servers to take the first, but many take only the second.
    """

    def reveal(reference: re.Match[str]) -> str:
        return settings.secrets.reveal(reference[1], host_of(auth.token_url)).strip()

    client_id = REFERENCE.sub(reveal, auth.client_id)
    client_secret = REFERENCE.sub(reveal, auth.client_secret)
    asked = {"grant_type": "client_credentials", "scope": auth.scope, "audience": auth.audience}
    form = {name: value for name, value in asked.items() if value}
    request = FetchRequest(
        auth.token_url,
        headers={"Accept": "application/json"},
        method="POST",
        body=urlencode(form).encode(),
        content_type=FORM,
        confidential=True,
        max_bytes=_MAX_ANSWER_BYTES,
    )
    pair = ":".join(quote_plus(part, errors="replace") for part in (client_id, client_secret))
    basic = {"Authorization": f"Basic {b64encode(pair.encode()).decode()}"}
    try:
        return send(replace(request, headers={**request.headers, **basic}), None)
    except SourceError as error:
        if error.reason not in _CLIENT_REFUSED:
            raise
    form |= {"client_id": client_id, "client_secret": client_secret}
    return send(replace(request, body=urlencode(form, errors="replace").encode()), None)


def _read_token(answer: Fetched, now_s: float) -> _Token:
    if answer.outcome != "content":
        raise SourceError(answer.reason, f"{answer.summary}: check `tokenUrl`")
    try:
        fields = json.loads(answer.body)
        value = fields["access_token"]
    except (ValueError, LookupError, TypeError, RecursionError):
        value = None
    if not isinstance(value, str) or not _TOKEN.fullmatch(value):
        message = "the answer is not JSON with a valid `access_token`: check `auth`"
        raise SourceError("auth_failed", message)
    lifetime_s = _lifetime_s(fields.get("expires_in"))
    return _Token(value, now_s + lifetime_s - min(_RENEW_EARLY_S, lifetime_s / 2))


def _lifetime_s(expires_in: Any) -> float:
    """Read `expires_in`, which some servers send as text. Without it, a token lasts until a 401."""
    try:
        seconds = float(expires_in)
    except (ValueError, TypeError, OverflowError):
        return math.inf
    return seconds if seconds > 0 else math.inf


def _token_failure(auth: OAuth, error: SourceError) -> SourceError:
    """Restate a failure of the token endpoint, so that its status cannot pass for the source's own."""
    cause = error.message
    if error.reason in _CLIENT_REFUSED:
        status = error.reason.removeprefix("http_")
        cause = f"the server answered {status}: check `clientId`, `clientSecret` and `scope`"
    is_for_operator = error.reason.startswith(("secret_", "address_refused"))
    reason = error.reason if is_for_operator else "auth_failed"
    message = f"no token from {auth.token_url}: {cause}"
    return SourceError(reason, message, error.transient, error.attempts)
