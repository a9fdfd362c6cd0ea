"""Who may read local files, and that nothing on the web leads to one."""

import json

import pytest

from deltasync import Client
from deltasync.api.http import Call
from deltasync.api.routes import sync as sync_route
from deltasync.errors import InvalidRequest
from deltasync.mcp_server import arguments
from deltasync.mcp_server.spending import Spending
from deltasync.mcp_server.sync_tools import Bounds, SyncTools
from tests.support.site import page

REFUSED = "is a local file or folder"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "private.json").write_text('[{"id": "private"}]')
    return tmp_path / "private.json"


@pytest.fixture
def client(tmp_path):
    with Client(tmp_path / "store", allow_named_hosts=True) as opened:
        yield opened


def through_api(client, starter, body):
    return sync_route(starter, Call(body=json.dumps(body).encode()))


def through_mcp(client, starter, body):
    spending = Spending(starter.store, client.stream)
    tools = SyncTools(client, starter, Bounds(max_total_usd=5), spending)
    return tools.sync(arguments.Sync.parse(body))


@pytest.mark.parametrize("call", [through_api, through_mcp])
def test_servers_refuse_files_by_url_by_name_and_in_a_bare_sync(client, file, call):
    client.sync({"name": "mine", "url": file.as_uri()})
    runs = len(list(client.runs()))
    with client.background() as starter:
        for given in ({"sources": [file.as_uri()]}, {"sources": [{"name": "mine"}]}, {}):
            with pytest.raises(InvalidRequest, match=REFUSED):
                call(client, starter, given | {"maxCostUsd": "1"})
        with pytest.raises(InvalidRequest, match="not a URL"):
            call(client, starter, {"sources": [str(file)], "maxCostUsd": "1"})
    assert len(list(client.runs())) == runs


def test_an_agent_can_check_a_source_by_name_but_not_with_an_empty_list(client, site):
    client.sync({"name": "docs", "url": site.put("/a", page(A="Apples.")), "mask": ["Old "]})
    site.put("/a", page(A="Old pears."))
    with client.background() as starter:
        through_mcp(client, starter, {"sources": [{"name": "docs"}], "maxCostUsd": "1"})
        with pytest.raises(InvalidRequest, match="`sources` is required"):
            through_mcp(client, starter, {"sources": [], "maxCostUsd": "1"})
    assert [row.text for row in client.snapshot()] == ["pears."]


def test_a_client_reads_files_only_if_allowed(tmp_path, file):
    for options in ({}, {"allow_named_hosts": True, "allow_files": False}):
        with (
            Client(tmp_path / "s", **options) as client,
            pytest.raises(InvalidRequest, match=REFUSED),
        ):
            client.sync(file)
    with Client(tmp_path / "s", allow_files=True) as client:
        assert client.sync(file).outcome == "committed"


def test_a_path_can_be_the_url_of_a_source_with_options(client, file):
    client.sync({"url": file, "records": {"key": ["id"]}})
    assert [row.record for row in client.snapshot()] == [{"id": "private"}]


def test_nothing_that_is_fetched_leads_to_a_file(client, site, file):
    url = file.as_uri()
    text = page(A="Apples.")
    sitemap = f"<urlset><url><loc>{url}</loc></url></urlset>"
    index = f"<sitemapindex><sitemap><loc>{url}</loc></sitemap></sitemapindex>"
    feed = f"<rss><channel><item><link>{url}</link></item></channel></rss>"
    anywhere = {"include": ["*", "file://*"]}
    paged = {
        "records": {"key": ["id"], "path": "items"},
        "paginate": {"type": "url", "next": "next"},
    }
    (file.parent / "own.md").write_text(f"[See]({url})")
    client.sync(
        file.parent / "own.md",
        site.put("/redirect", status=302, headers={"Location": url}),
        site.put("/refresh", f"<meta http-equiv=refresh content='0; url={url}'>"),
        {
            "url": site.put("/links", f"{text}<a href='{url}'>on</a>"),
            "discover": "crawl",
            **anywhere,
        },
        {"url": site.put("/sitemap.xml", sitemap), "discover": "sitemap", **anywhere},
        {"url": site.put("/index.xml", index), "discover": "sitemap", **anywhere},
        {"url": site.put("/feed.xml", feed), "discover": "feed", **anywhere},
        {"url": site.put("/llms.txt", f"# Site\n- [a]({url})"), "discover": "llms.txt", **anywhere},
        {"url": site.put("/api", {"items": [{"id": 1}], "next": url}), **paged},
        requestsPerSecond=10_000,
    )
    rows = list(client.snapshot())
    assert {row.source_url for row in rows} == {
        site.url("/links"),
        (file.parent / "own.md").as_uri(),
    }
    assert not any('"private"' in row.text for row in rows)
