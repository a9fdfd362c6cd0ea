"""One fetch's way through redirects: what each hop is sent, and what the document is called."""

import re
import string
from http import HTTPStatus
from urllib.parse import quote, urlencode, urlsplit

from ada_url import join_url

from deltasync.errors import SourceError
from deltasync.fetch.cookies import merged
from deltasync.fetch.hop import HopRequest
from deltasync.fetch.meta_refresh import refresh_target
from deltasync.fetch.port import BodyFields, FetchRequest, FetchSettings
from deltasync.fetch.request_body import encode_fields
from deltasync.fetch.scrub import Scrubber, without_params
from deltasync.fetch.secrets import REFERENCE
from deltasync.fetch.user_agent import user_agent
from deltasync.identity.urls import host_of, normalize, origin_of

_DEFAULT_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip, br, zstd"}
# A source cannot set these: they would redirect a secret, break the framing, or pass off a part as the whole.
_RESERVED_HEADER = re.compile(
    r"host|connection|upgrade|te|expect|range|content-length|(transfer|accept)-encoding|if-.*"
)
_PERMANENT = (HTTPStatus.MOVED_PERMANENTLY, HTTPStatus.PERMANENT_REDIRECT)
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_UNSENDABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


class RedirectChain:
    """The state of one try at a URL, from hop to hop."""

    def __init__(
        self, request: FetchRequest, settings: FetchSettings, token: str | None = None
    ) -> None:
        self.request = request
        self._secrets = settings.secrets
        self._user_agent = user_agent(settings.policy.contact)
        self._cookies = settings.sessions.cookies(request.session)
        self._token = token
        self._param_names = frozenset(request.params)
        try:
            self._target = normalize(request.url)  # the current hop's URL, as it is sent
            self.sends_credentials = _is_at_origin(self._target, request.origin)
        except ValueError as error:
            raise SourceError("bad_url", str(error)) from None
        self._carries_secret = False
        self._method = request.method
        self._has_body = request.body is not None
        self.url = self._target  # the current hop's URL, as it may be shown
        self.identity = self._target  # the document's URL so far
        self.scrubber = Scrubber()
        self.redirects = 0
        self.refreshed = False
        self.permanent = True  # every redirect so far was permanent
        self.conditional = False  # the current hop presents a validator
        self.presented_date: str | None = None  # that validator, if it is a date
        self.sends_validators = True

    def next_hop(self) -> HopRequest:
        """Build the request for the current URL."""
        self._carries_secret = self.request.confidential
        body = self._body()
        headers = self._headers()
        url = self._url_with_params()
        condition = self._conditional_header()
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        encoded = self._with_cookies(encoded)
        if condition:
            encoded.append(condition)
        self.conditional = condition is not None
        is_date = condition is not None and condition[0] == b"If-Modified-Since"
        self.presented_date = condition[1].decode("latin-1") if condition and is_date else None
        return HopRequest(url, encoded, self._carries_secret, self._method, body)

    def remember_cookies(self, set_cookie_headers: list[str]) -> None:
        """Keep the current hop's cookies, but none that echoes a secret, which could then go elsewhere."""
        harmless = [header for header in set_cookie_headers if self.scrubber.text(header) == header]
        self._cookies.remember(self._target, harmless)

    def follow(self, location: str, status: int) -> None:
        """Move on to a redirect's target. Raises SourceError if that cannot be fetched."""
        if self.request.confidential:
            raise SourceError("bad_redirect", "the server redirected, and a secret does not follow")
        former_url = self.url
        try:
            escaped = quote(location, safe=string.punctuation + " ", encoding="latin-1")
            # The target keeps its tracking parameters: a server that insists on them would redirect for ever.
            target = join_url(self._target, escaped).partition("#")[0]
            # Once another origin has had a say in the chain, credentials stay behind, even if it leads back.
            if self.sends_credentials:
                self.sends_credentials = origin_of(normalize(target)) == origin_of(self._target)
            bare = without_params(target, self._param_names) if self.sends_credentials else target
            shown = self.scrubber.url(bare)
            self.url = normalize(shown)
        except ValueError as error:
            message = f"the server redirected to a URL that is refused: {error}"
            raise SourceError("bad_redirect", message) from None
        self._target = target if self.sends_credentials else join_url(self.url, shown)
        self.redirects += 1
        self._redirect_method(status, former_url)
        # A URL that had a secret taken out could not be fetched again, so it cannot name the document.
        held_secret = shown != bare
        if held_secret or status not in _PERMANENT:
            self.permanent = False
        if self.permanent:
            self.identity = self.url

    def follow_refresh(self, body: bytes, content_type: str | None) -> bool:
        """Move on to the target of a page's `<meta refresh>`, and return whether it has one.

        It counts as a temporary redirect, since sites also send readers to a maintenance page that way.
        """
        target = refresh_target(body, content_type, self._target)
        if target is None:
            return False
        # A page that reloads itself may repeat the parameters that it was sent.
        names = self._param_names
        if without_params(target, names) == without_params(self._target, names):
            return False
        self.follow(target, HTTPStatus.SEE_OTHER)
        self.refreshed = True
        return True

    def _redirect_method(self, status: int, former_url: str) -> None:
        """Go on with a GET and no body where browsers do, unless that would lose a source's query."""
        if status == HTTPStatus.MOVED_PERMANENTLY and self._sends_fields:
            # Without its query, an API may well answer with another list.
            message = f"the URL has moved to {self.url}, and a 301 drops the body: use that URL"
            raise SourceError("bad_redirect", message)
        asks_again = _resource(self.url) == _resource(former_url)  # as when it only sets a cookie
        if status == HTTPStatus.FOUND and self._sends_fields and asks_again:
            return
        drops_post = status in (HTTPStatus.MOVED_PERMANENTLY, HTTPStatus.FOUND)
        names_answer = status == HTTPStatus.SEE_OTHER and self._method != "HEAD"
        if names_answer or (drops_post and self._method == "POST"):
            self._method = "GET"
            self._has_body = False

    @property
    def _sends_fields(self) -> bool:
        return self._has_body and isinstance(self.request.body, BodyFields)

    def _body(self) -> bytes | None:
        body = self.request.body if self._has_body else None
        if not isinstance(body, BodyFields):
            return body
        if not self.sends_credentials:
            message = f"the server led to {self.url}, but `body` goes only to the source's origin"
            raise SourceError("bad_redirect", message)
        return encode_fields(body, self._fill_in_secrets)

    def _headers(self) -> dict[str, str]:
        defaults = {
            "Host": host_of(self._target),
            "User-Agent": self._user_agent,
            **_DEFAULT_HEADERS,
        }
        if self._has_body and self.request.content_type:
            _check_header("Content-Type", self.request.content_type)
            defaults["Content-Type"] = self.request.content_type
        if not self.sends_credentials:
            return defaults
        if self._token:
            defaults["Authorization"] = f"Bearer {self._token}"
            self.scrubber.learn(self._token)
            self._carries_secret = True
        own = self._source_headers()
        replaced = {name.lower() for name in own}
        remaining = {name: text for name, text in defaults.items() if name.lower() not in replaced}
        return remaining | own

    def _with_cookies(self, headers: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
        remembered = self._cookies.header(self._target)
        if not remembered:
            return headers
        own = b"; ".join(value for name, value in headers if name.lower() == b"cookie")
        others = [(name, value) for name, value in headers if name.lower() != b"cookie"]
        return [*others, (b"Cookie", merged(own, remembered.encode("latin-1")))]

    def _source_headers(self) -> dict[str, str]:
        headers = {}
        for name, template in self.request.headers.items():
            if _RESERVED_HEADER.fullmatch(name.lower()):
                continue
            value = self._fill_in_secrets(template).strip()
            _check_header(name, value)
            headers[name] = value
        return headers

    def _url_with_params(self) -> str:
        templates = self.request.params
        if not (self.sends_credentials and templates):
            return self._target
        url = without_params(self._target, self._param_names)
        params = {name: self._fill_in_secrets(template) for name, template in templates.items()}
        separator = "&" if "?" in url else "?"
        return url + separator + urlencode(params, quote_via=quote, errors="replace")

    def _fill_in_secrets(self, template: str) -> str:
        return REFERENCE.sub(lambda match: self._reveal(match[1]), template)

    def _reveal(self, name: str) -> str:
        value = self._secrets.reveal(name, host_of(self._target)).strip()
        if _UNSENDABLE.search(value):
            message = f"secret {name} holds a line break or control character: set it again"
            raise SourceError("secret_invalid", message)
        self.scrubber.learn(value)
        self._carries_secret = True
        return value

    def _conditional_header(self) -> tuple[bytes, bytes] | None:
        """Return the header that presents the document's validator, if it has a usable one."""
        # A temporary redirect may point elsewhere now, where an old validator can match by chance.
        if not self.request.validators or not self.permanent or not self.sends_validators:
            return None
        if self.request.method != "GET":
            return None
        known = self.request.validators(self.identity)
        if known is None:
            return None
        # Never both: a server that looks at the date first would miss a change that the ETag shows.
        name = b"If-None-Match" if known.etag else b"If-Modified-Since"
        value = known.etag or known.last_modified
        if not value or _UNSENDABLE.search(value):
            return None
        return name, value.encode("latin-1", "replace")


def _resource(url: str) -> tuple[str, str]:
    """Return a URL's path, without a final slash, and its query."""
    parts = urlsplit(url)
    return parts.path.rstrip("/"), parts.query


def _check_header(name: str, value: str) -> None:
    if not _HEADER_NAME.fullmatch(name) or _UNSENDABLE.search(value):
        message = f"header {name!r} holds a character that HTTP does not allow"
        raise SourceError("bad_header", message)


def _is_at_origin(url: str, origin: str | None) -> bool:
    """Whether a normalised URL is at `origin`. No origin stands for the URL's own."""
    own = origin_of(url)
    if not origin or origin == own:
        return True
    return origin_of(normalize(origin)) == own
