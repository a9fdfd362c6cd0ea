"""A webhook whose URL is kept in its secret."""

import base64
from contextlib import nullcontext

import httpx
import pytest
from standardwebhooks import Webhook

from deltasync.aws.webhook import IN_SECRET, deliver
from deltasync.clock import Clock, timestamp
from deltasync.errors import SourceError

KEY, URL = f"whsec_{base64.b64encode(bytes(32)).decode()}", "https://hooks.example/t0ken"
DETAIL = {
    "stack": "s",
    "stream": "news",
    "cursor": 7,
    "manifestId": "ab",
    "committedAt": timestamp(0),
}


@pytest.fixture
def posts(monkeypatch):
    made = []

    def stream(method, url, content, headers, **_):
        made.append((url, content, headers))
        return nullcontext(httpx.Response(204))

    monkeypatch.setattr(httpx, "stream", stream)
    return made


def test_the_url_can_stand_beside_the_key(posts):
    deliver(IN_SECRET, f"{KEY} {URL}\n", DETAIL, Clock())
    ((url, body, headers),) = posts
    assert (url, Webhook(KEY).verify(body, headers)["data"]) == (URL, DETAIL)


@pytest.mark.parametrize(
    "secret", [None, KEY, URL, f"{KEY} {URL} {URL}2", f"{KEY} {URL.replace('https', 'http')}"]
)
def test_nothing_is_posted_without_a_key_and_one_https_url(posts, secret):
    with pytest.raises(SourceError, match="the webhook's secret") as raised:
        deliver(IN_SECRET, secret, DETAIL, Clock())
    assert (posts, "t0ken" in str(raised.value)) == ([], False)
