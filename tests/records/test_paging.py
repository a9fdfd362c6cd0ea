import gzip
import json
from dataclasses import replace

import pytest
import zstandard

from deltasync.errors import OutOfTime
from deltasync.fetch.fetcher import HttpFetcher
from deltasync.fetch.secrets import EnvSecrets
from tests.support.aws_stack import deployed
from tests.support.records import keyed, numbered, serve_api

TOKEN = {"type": "token", "next": "token", "param": "at"}


def listing(site, rows):
    """Two rows a page, with every way on at once."""

    def page(query):
        at = int(query.get("at") or query.get("offset") or 2 * int(query.get("page", 1)) - 2)
        more = at + 2 < len(rows)
        way = {"token": at + 2, "url": f"?at={at + 2}"} if more else {}
        return {
            "rows": rows[at : at + 2],
            "meta": {"n": len(rows), "more": more, "last": not more},
        } | way

    return serve_api(site, page)


@pytest.fixture
def hurried(monkeypatch):
    """Each worker has time for two requests."""
    get = HttpFetcher.get

    def get_two(fetcher, ask):
        fetcher.asked = getattr(fetcher, "asked", 0) + 1
        if fetcher.asked > 2:
            raise OutOfTime
        return get(fetcher, ask)

    monkeypatch.setattr(HttpFetcher, "get", get_two)


@pytest.mark.parametrize(
    ("paginate", "options", "requests"),
    [
        (TOKEN, {}, 3),
        ({"type": "url", "next": "url"}, {"total": "meta.n"}, 3),
        ({"type": "offset"}, {}, 4),
        ({"type": "offset", "size": 100}, {}, 4),
        ({"type": "offset"}, {"total": "meta.n"}, 3),
        ({"type": "page"}, {}, 5),
        ({"type": "page", "start": 1, "size": 2}, {}, 3),
        ({"type": "page", "start": 1, "more": "meta.more"}, {}, 3),
        ({"type": "page", "start": 1, "last": "meta.last"}, {}, 3),
    ],
)
def test_each_type_reads_all_and_stops(site, engine, paginate, options, requests):
    url = listing(site, numbered(5))
    run = engine.sync(keyed(url, paginate=paginate, path="rows", **options))
    assert (run.events, engine.urls(), len(site.hits)) == ({"NEW": 5}, {url}, requests)


def test_an_unchanged_page_says_nothing_of_the_next(site, engine):
    link = '</d?p=0>; rel=prev; title="a, <b>; rel=next", </d?p=2,3>; REL="last next"'
    source = keyed(site.put("/d", "id\n1\n", headers={"Link": link}), paginate={"type": "link"})
    site.put("/d?p=2,3", "id\n2\n")
    engine.sync(source)
    site.put("/d?p=2,3", "ID\n2\n3\n")
    assert engine.sync(source).events == {"NEW": 1}


@pytest.mark.parametrize(
    "link", ["</d;v=1?f=a;b>; rel=next", '</d;v=1?f=a;b>; title="x=y"; rel=next']
)
def test_a_link_may_hold_semicolons_and_equals_signs(site, engine, link):
    source = keyed(site.put("/d", "id\n1\n", headers={"Link": link}), paginate={"type": "link"})
    site.put("/d;v=1?f=a;b", "id\n2\n")
    assert engine.sync(source).events == {"NEW": 2}


def test_xml_pages_give_their_token_and_total(site, engine):
    site.put("/x?at=t", "<r n='2'><e><id>2</id></e><token/></r>")
    url = site.put("/x", "<r n='2'><e><id>1</id></e><token>t</token></r>")
    source = keyed(url, paginate=TOKEN | {"next": "r.token"}, path="r.e", total="r.@n")
    assert engine.sync(source).events == {"NEW": 2}


@pytest.mark.parametrize(
    ("page", "paginate", "options", "reason"),
    [
        (lambda at: {"rows": numbered(1, at), "token": 1}, TOKEN, {}, "page_loop"),
        (lambda at: {"rows": numbered(1)}, {"type": "page"}, {}, "page_loop"),
        (lambda at: {"rows": [], "token": at + 1}, TOKEN | {"maxPages": 3}, {}, "too_many_pages"),
        (
            lambda at: {"rows": numbered(1), "more": True},
            TOKEN | {"more": "more"},
            {},
            "incomplete",
        ),
        (lambda at: {"rows": numbered(1)}, TOKEN | {"more": "more"}, {}, "bad_paging"),
        (lambda at: {"rows": numbered(1), "n": 2}, TOKEN, {"total": "n"}, "incomplete"),
        (
            lambda at: {"rows": numbered(1, at), "n": 3 - at, "token": at + 1},
            TOKEN,
            {"total": "n"},
            "incomplete",
        ),
        (
            lambda at: {"rows": numbered(1), "to": "file:///d"},
            {"type": "url", "next": "to"},
            {},
            "bad_paging",
        ),
        (
            lambda at: {"rows": numbered(1), "to": "/d"},
            {"type": "url", "next": "to"},
            {"notFound": "empty"},
            "http_404",
        ),
    ],
)
def test_a_listing_that_cannot_be_whole_commits_nothing(
    site, engine, page, paginate, options, reason
):
    url = serve_api(site, lambda query: page(int(query.get("at", 0))))
    run = engine.sync(keyed(url, paginate=paginate, path="rows", **options))
    assert (run.rows, run.reasons) == ([], [reason])


@pytest.mark.parametrize(
    "paginate",
    [{"type": "offset"}, {"type": "page", "start": 1}, {"type": "url", "next": "url"}, TOKEN],
)
def test_a_list_that_shifts_while_it_is_read_loses_no_record(site, engine, hurried, paginate):
    rows = numbered(7)
    source = keyed(listing(site, rows), paginate=paginate, path="rows")
    engine.sync(source)
    page, first = site.pages["/api"], rows[0]

    def delete_the_first_once_it_is_served(request):
        answer = page(request)
        if first in rows:
            rows.remove(first)
        return answer

    rows.pop()
    site.pages["/api"] = delete_the_first_once_it_is_served
    assert [[row.record["id"] for row in engine.sync(source).rows] for _ in range(2)] == [[6], [0]]


def test_no_secret_is_kept_of_a_listing_that_echoes_it(site, engine, hurried):
    def page(request):
        assert request.path.count("key=hunter2222") == 1
        at = int(request.path.partition("at=")[2][:1] or 0)
        body = {"rows": numbered(1, at), "url": f"?at={at + 1}&key=hunter2222" if at < 4 else None}
        return 200, {}, gzip.compress(json.dumps(body).encode())

    site.pages["/api"] = page
    secrets = EnvSecrets(
        {"DELTASYNC_SECRET_K": "hunter2222", "DELTASYNC_SECRET_K_HOSTS": "127.0.0.1"}
    )
    engine.env = replace(engine.env, secrets=secrets)
    source = keyed(
        site.url("/api?key=${secret:K}"), paginate={"type": "url", "next": "url"}, path="rows"
    )
    engine.prepare(source)
    stored = [zstandard.decompress(engine.store.objects.get(key)) for key in engine.objects()]
    assert len(site.hits) == 5
    assert not any(b"hunter2222" in content for content in stored)


def test_a_listing_continues_across_lambda_invocations(site, hurried, monkeypatch):
    monkeypatch.setattr("deltasync.sync.stage.records.COMPARED_AT_ONCE", 5)
    with deployed() as stack:
        result = stack.sync(
            [
                keyed(
                    listing(site, numbered(9, n=2**70)), paginate=TOKEN, path="rows", total="meta.n"
                )
            ]
        )
        assert (result["counts"], result["cursor"]) == ({"NEW": 9}, 1)
        assert (
            len(site.hits),
            sum(call.function.startswith("Stage") for call in stack.invocations),
        ) == (5, 4)


@pytest.mark.parametrize("count", [1, 5])
def test_pages_that_count_from_0_do_not_lose_their_first(site, engine, count):
    rows = numbered(count)
    url = serve_api(site, lambda query: rows[2 * int(query["page"]) :][:2])
    assert (
        "set `start`"
        in engine.sync(keyed(url, paginate={"type": "page"})).result.failures[0].message
    )
    assert engine.sync(keyed(url, paginate={"type": "page", "start": 0})).events == {"NEW": count}


def test_a_server_that_gives_page_1_for_page_0_is_read_once(site, engine):
    url = serve_api(site, lambda query: numbered(5)[2 * max(0, int(query["page"]) - 1) :][:2])
    assert engine.sync(keyed(url, paginate={"type": "page"})).events == {"NEW": 5}
