"""What the steps rely on, checked for every entry of `FETCHERS`. A new fetcher adds a line to `SOURCES`."""

import json
from dataclasses import replace

import pytest

from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch import fetchers
from deltasync.fetch.fetchers import FETCHERS, FetcherEntry, FetcherRouter
from deltasync.fetch.guard import AddressPolicy
from deltasync.fetch.port import FetchRequest


class HttpSource:
    """A place that holds one document."""

    def __init__(self, request):
        self._site = request.getfixturevalue("site")
        self.url = self._site.url("/page")

    def write(self, body):
        self._site.put("/page", body)

    def remove(self):
        del self._site.pages["/page"]


SOURCES = {"http": HttpSource}


@pytest.fixture(params=FETCHERS)
def source(request):
    source = SOURCES[request.param](request)
    source.write(b"first")
    return source


@pytest.fixture
def settings(web):
    return replace(web.settings(policy=AddressPolicy(("127.0.0.1",))), transport=None)


@pytest.fixture
def fetcher(settings):
    with FetcherRouter(settings) as router:
        yield router


def test_a_document_is_content_then_unchanged_then_changed_then_gone(source, fetcher):
    first = fetcher.get(FetchRequest(source.url))
    assert (first.outcome, first.url, first.body) == ("content", source.url, b"first")

    again = FetchRequest(source.url, validators=lambda url: first.validators)
    unchanged = fetcher.get(again)
    assert (unchanged.outcome, unchanged.body) == ("unchanged", b"")

    source.write(b"second")
    assert fetcher.get(again).body == b"second"

    source.remove()
    gone = fetcher.get(again)
    assert (gone.outcome, gone.body) == ("gone", b"")


def test_a_document_over_the_limit_fails_and_is_not_cut(source, fetcher):
    with pytest.raises(SourceError) as caught:
        fetcher.get(FetchRequest(source.url, max_bytes=4))
    assert (caught.value.reason, caught.value.transient) == ("too_large", False)


def test_nothing_starts_after_the_deadline(source, settings):
    with FetcherRouter(replace(settings, deadline_s=0)) as late, pytest.raises(OutOfTime):
        late.get(FetchRequest(source.url))


@pytest.mark.parametrize("earlier_requests", [0, 1])
def test_nothing_starts_after_cancel(source, fetcher, earlier_requests):
    for _ in range(earlier_requests):
        fetcher.get(FetchRequest(source.url))
    fetcher.cancel()
    with pytest.raises(OutOfTime):
        fetcher.get(FetchRequest(source.url))


def test_host_state_is_handed_on_as_json(source, settings):
    earlier = {"other.test": {"strikes": 5}}
    with FetcherRouter(replace(settings, hosts=earlier)) as first:
        first.get(FetchRequest(source.url))
        hosts = json.loads(json.dumps(first.export_hosts(), allow_nan=False))
    assert hosts["other.test"] == {"strikes": 5}
    with FetcherRouter(replace(settings, hosts=hosts)) as second:
        assert second.get(FetchRequest(source.url)).body == b"first"


def test_a_new_entry_gets_the_requests_that_it_accepts(web, monkeypatch):
    def open_other(settings):
        return FETCHERS["http"].open(replace(settings, transport=other_web.settings().transport))

    other_web = type(web)()
    entry = FetcherEntry(lambda request: "b.test" in request.url, open_other)
    monkeypatch.setattr(fetchers, "FETCHERS", {"other": entry, **FETCHERS})
    urls = ["https://a.test/", "https://b.test/"]
    saved = {"a.test": {"strikes": 5}, "b.test": {"strikes": 5}}
    with FetcherRouter(web.settings(hosts=saved)) as router:
        for url in urls:
            router.get(FetchRequest(url))
        hosts = router.export_hosts()
    assert (web.urls, other_web.urls) == (urls[:1], urls[1:])
    assert [list(state) for state in hosts.values()] == [["lastTurnAt"], ["lastTurnAt"]]
