"""A model behind OpenAI's embeddings API, or behind any server that speaks it."""

import math
import os
from collections.abc import Sequence
from http import HTTPStatus

import httpx

from deltasync import __version__
from deltasync.client.http import is_loopback
from deltasync.clock import Clock
from deltasync.errors import InvalidRequest, StoreUnavailable
from deltasync.mirror.embed.models import Vector
from deltasync.mirror.embed.unit_vectors import unit_vectors
from deltasync.retry import Backoff, retry

TEXTS_PER_REQUEST = 32  # the lowest limit among common servers
_BACKOFF = Backoff(base_s=1, cap_s=30, tries=7)
_QUERY_BACKOFF = Backoff(base_s=0.5, cap_s=2, tries=3)  # someone is waiting
_MAX_RETRY_AFTER_S = 60
_TIMEOUT = httpx.Timeout(120, connect=10)
_OPENAI_URL = "https://api.openai.com/v1"
# The API does not tell a model's window, and some servers drop what is past it without a word.
_WINDOW_TOKENS = 512
_BYTES_PER_TOKEN = 3
_TRANSIENT = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)


class EndpointModel:
    """Takes its address and key from the environment, so that a mirror holds neither."""

    is_local = False

    def __init__(self, name: str, window_tokens: int | None, clock: Clock | None = None) -> None:
        self.window_tokens = window_tokens or _WINDOW_TOKENS
        self._name = name
        self._clock = clock or Clock()
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        base = os.environ.get("OPENAI_BASE_URL", "").strip()
        if not base and not key:
            raise InvalidRequest(
                f"the model openai:{name} needs OPENAI_API_KEY, or OPENAI_BASE_URL for another server"
            )
        if not (key.isascii() and key.isprintable()):
            raise InvalidRequest("OPENAI_API_KEY has a character that no key has: copy it again")
        self._url = _embeddings_url(base or _OPENAI_URL)
        headers = {"User-Agent": f"deltasync/{__version__}"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        self._http = httpx.Client(
            headers=headers, timeout=_TIMEOUT, trust_env=not is_loopback(self._url.host)
        )

    def count_tokens(self, text: str) -> int:
        """Estimate the tokens, since the tokenizer is on the server."""
        return math.ceil(len(text.encode()) / _BYTES_PER_TOKEN)

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        vectors = []
        for start in range(0, len(texts), TEXTS_PER_REQUEST):
            vectors += self._request(texts[start : start + TEXTS_PER_REQUEST], _BACKOFF)
        return vectors

    def embed_query(self, query: str) -> Vector:
        fitting = query.encode()[: self.window_tokens * _BYTES_PER_TOKEN].decode(errors="ignore")
        return self._request([fitting], _QUERY_BACKOFF)[0]

    def _request(self, texts: Sequence[str], backoff: Backoff) -> list[Vector]:
        retry_after_s = 0

        def attempt() -> list[Vector]:
            nonlocal retry_after_s
            if retry_after_s:
                self._clock.sleep(retry_after_s)
            response = self._post(texts)
            retry_after_s = _retry_after_s(response)
            self._check(response)
            return self._vectors_in(response, len(texts))

        return retry(attempt, backoff, self._clock)

    def _post(self, texts: Sequence[str]) -> httpx.Response:
        try:
            return self._http.post(self._url, json={"model": self._name, "input": list(texts)})
        except httpx.HTTPError as error:
            raise StoreUnavailable(
                f"could not reach the embedding endpoint at {self._url.host}: {error!r}"
            ) from None

    def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        # A server may quote what it was sent: the key, or the encoded password of the URL.
        credential = response.request.headers.get("Authorization", "").partition(" ")[2]
        body = response.text.replace(credential, "[key]") if credential else response.text
        answer = (
            f"the embedding endpoint at {self._url.host} answered {response.status_code} "
            f"({' '.join(body.split())[:300]!r})"
        )
        if response.is_server_error or response.status_code in _TRANSIENT:
            raise StoreUnavailable(f"{answer}: try again")
        if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise InvalidRequest(f"{answer}: check OPENAI_API_KEY")
        raise InvalidRequest(
            f"{answer}: check OPENAI_BASE_URL and the model's name, or give a smaller --embed-window"
        )

    def _vectors_in(self, response: httpx.Response, count: int) -> list[Vector]:
        try:
            items = response.json()["data"]
            # Some servers leave out an index of 0, and some leave out all.
            by_index = sorted(items, key=lambda item: item.get("index") or 0)
            vectors = unit_vectors([item["embedding"] for item in by_index])
        except (ValueError, LookupError, TypeError, AttributeError):
            vectors = []
        if len(vectors) != count or not all(vectors):
            raise InvalidRequest(
                f"the server at {self._url.host} did not answer with a vector for each text: check OPENAI_BASE_URL"
            )
        return vectors


def _embeddings_url(base: str) -> httpx.URL:
    try:
        url = httpx.URL(base)
    except (httpx.InvalidURL, ValueError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InvalidRequest(f"OPENAI_BASE_URL must be a URL such as {_OPENAI_URL}")
    return url.copy_with(path=f"{url.path.rstrip('/')}/embeddings")


def _retry_after_s(response: httpx.Response) -> int:
    seconds = response.headers.get("Retry-After", "")
    return min(int(seconds), _MAX_RETRY_AFTER_S) if seconds.isdecimal() else 0
