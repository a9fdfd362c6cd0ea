import re

import httpx
import pytest

from deltasync.api.routes import ROUTES
from deltasync.model.result import Result
from deltasync.web.server import MAX_BODY_BYTES
from tests.support.serving import serving
from tests.support.site import page


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: f"{route.method} {route.path}")
def test_every_route_is_served(web, route):
    reply = web.request(route.method, re.sub(r"\{\w+\}", "1", route.path), json={})
    assert reply.status_code in (200, 400, 404) and "no such route" not in reply.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example:8377"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        ({"Content-Type": "text/plain; application/json"}, 415),
    ],
)
def test_a_foreign_request_starts_nothing(web, client, site, headers, status):
    reply = web.post(
        "/sync", json={"sources": [site.put("/a", "Hi.")], "maxCostUsd": 1}, headers=headers
    )
    assert (reply.status_code, list(client.runs())) == (status, [])


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/", 200),
        ("/ui/sources", 200),
        ("/ui/commit?cursor=1", 404),
        ("/ui/runs", 200),
        ("/ui/find?q=x", 200),
        ("/ui/find?q=x&cursor=9", 409),
        ("/ui/history?url=x", 404),
        ("/ui/history", 400),
        ("/ui/run?run=x", 404),
        ("/ui/sources?offset=5", 404),
        ("/ui/commit?cursor=1&event=SUPERSEDED", 400),
        ("/?stream=a/b", 400),
        ("/?before=x", 400),
        ("/x", 404),
        ("/sync", 405),
    ],
)
def test_an_empty_store_and_bad_addresses(web, path, status):
    assert web.get(path).status_code == status


@pytest.mark.parametrize(
    ("flags", "outcome"), [((), "failed"), (("--allow-named-hosts",), "committed")]
)
def test_private_hosts_need_the_operators_word(tmp_path, client, site, flags, outcome):
    with serving(tmp_path / "store", *flags) as url, httpx.Client(trust_env=False) as http:
        reply = http.post(
            f"{url}/sync", json={"sources": [site.put("/a", page(A="Hi."))], "maxCostUsd": 1}
        )
        assert reply.status_code == 202
        assert client.wait(Result(**reply.json()), wait_s=60).outcome == outcome
    assert bool(site.hits) == bool(flags)


def test_a_body_is_bounded(server):
    from http.client import HTTPConnection

    connection = HTTPConnection(server.removeprefix("http://"))
    connection.request("POST", "/sync", headers={"Content-Length": str(MAX_BODY_BYTES + 1)})
    assert connection.getresponse().status == 413
    connection.close()
