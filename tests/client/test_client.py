import pytest

import deltasync
from deltasync import Client, CursorGap, InvalidRequest
from deltasync.clock import Clock
from tests.support.site import page


@pytest.fixture
def client(tmp_path):
    with Client(tmp_path / "store", stream="docs", allow_named_hosts=True) as opened:
        yield opened


def test_every_public_name_loads_and_no_other():
    assert [getattr(deltasync, name).__name__ for name in deltasync.__all__] == deltasync.__all__
    assert not hasattr(deltasync, "Clinet")


def test_a_consumer_follows_a_page(client, site):
    assert client.sync(site.put("/p", page(Gate="Open."))).cursor == 1
    assert client.sync({"url": site.put("/p", page(Gate="Shut."))}).counts["UPDATED"] == 1
    (arrived,) = (row for row in client.changes(after=1) if not row.deleted)
    assert (arrived.text, client.chunk(arrived.replaces).text) == ("Shut.", "Open.")
    assert [row.text for at in (1, None) for row in client.snapshot(at)] == ["Open.", "Shut."]
    assert client.forget(site.url("/p")).cursor == client.health().last_cursor == 3


def test_pages_take_the_parameters_of_the_api(client, site):
    client.sync(site.put("/a", page(A="One.")), site.put("/b", page(B="Two.")))
    first = client.changes_page(after=0, max_bytes=1)
    second = client.changes_page(next=first.next)
    assert sorted(row.text for row in first.rows + second.rows) == ["One.", "Two."]
    assert [row.text for row in client.snapshot_page(text=False).rows] == [None, None]
    assert [source.url for source in client.sources_page(limit=1).sources] == [site.url("/a")]
    with pytest.raises(InvalidRequest, match="did you mean 'after'"):
        client.changes_page(aftr=1)


def test_a_client_looks_after_its_store(client, site):
    client.sync(site.put("/p", page(A="One.")))
    client.sync(site.put("/p", page(A="Two.")))
    assert client.streams() == ["docs"]
    garbage = client.collect_garbage(dry_run=True).objects
    assert client.collect_garbage().objects == garbage
    assert client.collect_garbage().objects == 0
    assert client.verify().damage == []
    with pytest.raises(InvalidRequest, match="stream"):
        client.collect_garbage(stream="../other")


def test_dead_letters_are_listed_dropped_and_replayed(client, site, monkeypatch):
    monkeypatch.setattr(Clock, "backoff_s", lambda *_: 0)
    client.sync(site.put("/a", status=503), site.put("/b", status=503), requests_per_second=1000)
    unwanted, wanted = sorted(client.dead_letters(), key=lambda letter: letter.url)
    assert client.drop_dead_letters([unwanted]) == 1
    assert client.dead_letters(wanted.id[:12]) == [wanted]
    site.put("/b", page(B="Back."))
    with pytest.raises(InvalidRequest, match="at least one"):
        client.replay_dead_letters([], max_cost_usd="1")
    assert client.replay_dead_letters(max_cost_usd="1").resolved == 1
    assert [row.text for row in client.snapshot()] == ["Back."]


def test_a_request_may_name_another_stream(client, site):
    client.sync(site.put("/p", page(A="One.")))
    assert client.invoke({"op": "health"}).last_cursor == 1
    assert client.invoke({"op": "health", "stream": "other"}).last_cursor == 0


@pytest.mark.parametrize("spelling", ["max_cost_usd", "maxCostUsd"])
def test_a_given_ceiling_holds(client, site, spelling):
    assert (
        client.sync(site.put("/p", page(A="One.")), **{spelling: "0.01"}).outcome
        == "budget_exceeded"
    )


def test_a_list_of_sources_is_refused_and_not_dropped(client, site):
    urls = [site.put("/p", page(A="One."))]
    for given, options in (([urls], {}), ([], {"sources": urls}), (urls, {"sources": urls})):
        with pytest.raises(InvalidRequest, match=r"sync\(\*sources\)"):
            client.sync(*given, **options)


def test_invoke_needs_a_ceiling(client, site):
    with pytest.raises(InvalidRequest, match="maxCostUsd"):
        client.invoke({"sources": [site.url()]})


def test_a_bad_cursor_raises_at_the_call(client):
    with pytest.raises(CursorGap):
        client.changes(1)
    with pytest.raises(InvalidRequest, match="whole number"):
        client.snapshot(1.5)


def test_a_private_host_needs_the_operator_by_default(tmp_path, site, monkeypatch):
    url = site.put("/p", page(A="One."))
    monkeypatch.delenv("DELTASYNC_ALLOW_PRIVATE", raising=False)
    with Client(tmp_path) as client:
        assert ([failure.reason for failure in client.sync(url).failures], site.hits) == (
            ["address_refused"],
            [],
        )
        monkeypatch.setenv("DELTASYNC_ALLOW_PRIVATE", "127.0.0.1")
        assert client.sync(url).outcome == "committed"
