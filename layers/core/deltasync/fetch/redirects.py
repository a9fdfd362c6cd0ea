"""One fetch's way through redirects: what each hop is sent, and what the document is called."""

import re
import string
from urllib.parse import quote, urlencode

from ada_url import join_url

from deltasync import __version__
from deltasync.errors import SourceError
from deltasync.fetch.port import FetchRequest
from deltasync.fetch.scrub import Scrubber, without_params
from deltasync.fetch.secrets import REFERENCE, Secrets
from deltasync.fetch.wire import Request
from deltasync.identity.urls import host_of, normalize, origin_of

PRODUCT = "deltasync"
_DEFAULT_HEADERS = {
    "User-Agent": f"{PRODUCT}/{__version__} (Delta-Sync Sentinel)",
    "Accept": "*/*",
    "Accept-Encoding": "gzip",
}
# A source cannot set these: they would redirect a secret, break the framing, or pass off a part as the whole.
_MANAGED = re.compile(
    r"host|connection|upgrade|te|expect|range|content-length|(transfer|accept)-encoding|if-.*"
)
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_UNSENDABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


class RedirectChain:
    """`url` is the current hop as it may be shown, and `identity` the document's URL so far."""

    def __init__(self, ask: FetchRequest, secrets: Secrets) -> None:
        self.ask, self._secrets = ask, secrets
        self._param_names = frozenset(ask.params)
        try:
            self._target = normalize(ask.url)
            own = origin_of(self._target)
            self._at_home = (
                not ask.origin or ask.origin == own or origin_of(normalize(ask.origin)) == own
            )
        except ValueError as error:
            raise SourceError("bad_url", str(error)) from None
        self.url = self.identity = self._target
        self._carries_secret = False
        self.scrubber = Scrubber()
        self.redirects = 0
        self.permanent = True
        self.conditional = False

    def request(self) -> Request:
        target, headers = self._target, {"Host": host_of(self._target), **_DEFAULT_HEADERS}
        self._carries_secret = False
        if self._at_home and self.ask.headers:
            own = self._own_headers()
            replaced = {name.lower() for name in own}
            headers = {
                name: value for name, value in headers.items() if name.lower() not in replaced
            } | own
        if self._at_home and self.ask.params:
            target = without_params(target, self._param_names)
            params = {name: self._revealed(value) for name, value in self.ask.params.items()}
            target += ("&" if "?" in target else "?") + urlencode(
                params, quote_via=quote, errors="replace"
            )
        condition = self._condition()
        self.conditional = bool(condition)
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        return Request(target, encoded + condition, self._carries_secret)

    def follow(self, location: str, permanent: bool) -> None:
        try:
            # The target keeps its tracking parameters: a server that insists on them would redirect for ever.
            escaped = quote(location, safe=string.punctuation + " ", encoding="latin-1")
            target = join_url(self._target, escaped).partition("#")[0]
            # Once another origin has had a say in the route, credentials stay behind, even if it leads back.
            self._at_home = self._at_home and origin_of(normalize(target)) == origin_of(
                self._target
            )
            bare = without_params(target, self._param_names) if self._at_home else target
            shown = self.scrubber.url(bare)
            self.url = normalize(shown)
        except ValueError as error:
            raise SourceError(
                "bad_redirect", f"the server redirected to a URL that is refused: {error}"
            ) from None
        self._target = target if self._at_home else join_url(self.url, shown)
        self.redirects += 1
        # A URL that had a secret taken out could not be fetched again, so it cannot name the document.
        self.permanent = self.permanent and permanent and shown == bare
        if self.permanent:
            self.identity = self.url

    def _own_headers(self) -> dict[str, str]:
        headers = {}
        for name, template in self.ask.headers.items():
            if _MANAGED.fullmatch(name.lower()):
                continue
            headers[name] = self._revealed(template).strip()
            if not _HEADER_NAME.fullmatch(name) or _UNSENDABLE.search(headers[name]):
                raise SourceError(
                    "bad_header", f"header {name!r} holds a character that HTTP does not allow"
                )
        return headers

    def _revealed(self, template: str) -> str:
        return REFERENCE.sub(lambda match: self._reveal(match[1]), template)

    def _reveal(self, name: str) -> str:
        value = self._secrets.reveal(name, host_of(self._target)).strip()
        if _UNSENDABLE.search(value):
            raise SourceError(
                "secret_invalid",
                f"secret {name} holds a line break or control character: set it again",
            )
        self.scrubber.learn(value)
        self.scrubber.learn(
            value.rpartition(" ")[2]
        )  # Of `Bearer abc`, a server would echo the token alone.
        self._carries_secret = True
        return value

    def _condition(self) -> list[tuple[bytes, bytes]]:
        """None behind a temporary redirect: it may point elsewhere now, where an old validator can match by chance."""
        known = (
            self.ask.validators(self.identity) if self.ask.validators and self.permanent else None
        )
        if known is None:
            return []
        # Never both: a server that looks at the date first would miss a change that the ETag shows.
        name, value = (
            (b"If-None-Match", known.etag)
            if known.etag
            else (b"If-Modified-Since", known.last_modified)
        )
        return (
            [(name, value.encode("latin-1", "replace"))]
            if value and not _UNSENDABLE.search(value)
            else []
        )
