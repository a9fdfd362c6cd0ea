import httpx
import pytest

from deltasync.clock import Clock
from deltasync.errors import SourceError
from deltasync.fetch.fetcher import HttpFetcher
from deltasync.fetch.guard import AddressPolicy
from deltasync.fetch.port import FetchLimits, FetchRequest, FetchSettings
from deltasync.fetch.secrets import EnvSecrets


class VirtualClock(Clock):
    def __init__(self):
        self.elapsed_s = 0.0

    def now(self):
        return 1_700_000_000 + self.elapsed_s

    def monotonic(self):
        return self.elapsed_s

    def sleep(self, seconds):
        self.elapsed_s += seconds

    def random(self):
        return 0.5


class Web:
    """A pretend web on a virtual clock. A URL's answers are given in turn, and the last one again and again."""

    def __init__(self):
        self.clock = VirtualClock()
        self.answers = {}
        self.requests = []
        self.times = []
        self.environ = {}

    def put(self, url, *answers):
        """An answer is a status, a body, (status, headers[, body or chunks]), or an exception."""
        self.answers[url] = list(answers)
        return url

    def fetcher(self, **options):
        return HttpFetcher(self.settings(**options))

    def settings(self, **options):
        defaults = {
            "policy": AddressPolicy(),
            "requests_per_second": 1000,
            "secrets": EnvSecrets(self.environ),
        }
        return FetchSettings(
            clock=self.clock, transport=httpx.MockTransport(self._answer), **defaults | options
        )

    def get(self, url, **options):
        return self.fetcher().get(FetchRequest(url, **options))

    def failure(self, url, fetcher=None, **options):
        with pytest.raises(SourceError) as caught:
            (fetcher or self.fetcher()).get(FetchRequest(url, **options))
        return caught.value

    @property
    def urls(self):
        return [str(request.url) for request in self.requests]

    def _answer(self, request):
        self.requests.append(request)
        self.times.append(self.clock.elapsed_s)
        url = str(request.url)
        queue = self.answers.get(url) or self.answers.get(url.partition("?")[0], [404])
        answer = queue.pop(0) if len(queue) > 1 else queue[0]
        if isinstance(answer, Exception):
            raise answer
        if not isinstance(answer, tuple):
            answer = (answer, {}) if isinstance(answer, int) else (200, {}, answer)
        status, headers, body = (*answer, b"")[:3]
        return httpx.Response(
            status, headers=headers, content=iter([body]) if isinstance(body, bytes) else body
        )


@pytest.fixture
def web():
    return Web()


@pytest.fixture
def local():
    """Makes fetchers that use real sockets, and on which every name is this machine."""
    made = []

    def make(environ=None, resolver=lambda name, port: ["127.0.0.1"], **limits):
        settings = FetchSettings(
            policy=AddressPolicy.from_env(
                {"DELTASYNC_ALLOW_PRIVATE": "127.0.0.1"} | (environ or {})
            ),
            secrets=EnvSecrets(environ or {}),
            clock=Clock(),
            requests_per_second=10_000,
            resolver=resolver,
            limits=FetchLimits(backoff_base_s=0.001, **limits),
        )
        made.append(HttpFetcher(settings))
        return made[-1]

    yield make
    for fetcher in made:
        fetcher.cancel()
