"""What only a client of the API meets. Signed requests go to a fake transport."""

import hmac
import json
from hashlib import sha256

import httpx
import pytest

from deltasync import Client, InvalidRequest, StoreUnavailable
from deltasync.client import http, remote
from tests.support.api import Api
from tests.support.engine import FastClock
from tests.support.site import page

LAMBDA_REPLY_BYTES = 6 * 2**20


@pytest.fixture
def api(engine):
    return Api(engine, fetches=True)


@pytest.fixture
def client(api, monkeypatch):
    monkeypatch.setattr(remote, "Clock", FastClock)
    with api.served() as url, Client(api=url) as opened:
        yield opened


@pytest.fixture
def sent(monkeypatch):
    requests = []

    def answer(_, request):
        requests.append(request)
        return httpx.Response(
            200, json={"rows": [], "next": None, "cursor": 0, "manifestId": None, "head": 0}
        )

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", answer)
    return requests


def test_a_sync_whose_answers_are_lost_is_one_run(api, client, site):
    api.mishaps += [504, 429, 500]
    assert client.sync(site.put("/p", page(A="One.")), max_cost_usd="1").outcome == "committed"
    assert len(list(client.runs())) == 1
    assert not any("HTTP_AUTHORIZATION" in call for call in api.calls)


@pytest.mark.parametrize(
    ("status", "kind", "tries"),
    [
        (503, StoreUnavailable, http.BACKOFF.tries),
        (403, InvalidRequest, 1),
        (302, InvalidRequest, 1),
    ],
)
def test_only_what_may_pass_is_tried_again(api, client, status, kind, tries):
    api.mishaps += [status] * 20
    with pytest.raises(kind, match=str(status)):
        client.health()
    assert len(api.calls) == tries


def test_a_row_larger_than_a_reply_arrives_whole(api, client, engine, site):
    records = [{"id": 1}, {"id": 2, "notes": 'é"\\' * 700_000}, {"id": 3}]
    rows = engine.sync({"url": site.put("/r.json", records), "records": {"key": ["id"]}}).rows
    assert len(rows[1].model_dump_json().encode()) > LAMBDA_REPLY_BYTES
    assert (list(client.changes()) == rows, client.chunk(rows[1].chunk_id) == rows[1]) == (
        True,
        True,
    )
    assert max(len(json.dumps(reply)) for reply in api.replies) < LAMBDA_REPLY_BYTES


@pytest.mark.parametrize(
    "url",
    [
        "http://api.example/v1",
        "http://127.0.0.1.example/",
        "https://u:p@api.example/",
        "api.example",
        "http://[",
        "",
    ],
)
def test_an_unsafe_or_malformed_url_is_refused(sent, url):
    with pytest.raises(InvalidRequest, match="api"):
        Client(api=url)
    assert sent == []


@pytest.mark.parametrize(
    ("host", "region"),
    [("a1.execute-api.eu-west-3.example", "eu-west-3"), ("api.example", "us-east-1")],
)
def test_the_signature_covers_what_is_sent(sent, host, region):
    with Client(api=f"https://{host}/v1/") as client:
        list(client.follow(source="a b+é/"))
    (request,) = sent
    query, stamp = "source=a%20b%2B%C3%A9%2F&stream=default", request.headers["x-amz-date"]
    assert sorted(request.url.query.decode().split("&")) == query.split("&")
    names = ["host", "x-amz-date", "x-amz-security-token"]
    headers = [f"{name}:{request.headers[name]}" for name in names]
    canonical = "\n".join(
        ["GET", "/v1/changes", query, *headers, "", ";".join(names), sha256().hexdigest()]
    )
    scope, key = [stamp[:8], region, "execute-api", "aws4_request"], b"AWS4testing"
    for text in [
        *scope,
        "\n".join(
            ["AWS4-HMAC-SHA256", stamp, "/".join(scope), sha256(canonical.encode()).hexdigest()]
        ),
    ]:
        key = hmac.digest(key, text.encode(), "sha256")
    assert request.headers["authorization"].endswith(f"Signature={key.hex()}")
