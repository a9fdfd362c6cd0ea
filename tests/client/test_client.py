import pytest

import deltasync
from deltasync import Client, CursorGap, InvalidRequest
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
        client.snapshot("1")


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
