"""A webhook whose URL is kept in its secret."""

import base64
from contextlib import nullcontext

import httpx
import pytest
from standardwebhooks import Webhook

from deltasync.aws.webhook import IN_SECRET, webhook_of
from deltasync.clock import Clock
from deltasync.errors import InvalidRequest

KEY, URL = f"whsec_{base64.b64encode(bytes(32)).decode()}", "https://hooks.example/t0ken"


@pytest.fixture
def posts(monkeypatch):
    made = []

    def stream(method, url, content, headers, timeout, trust_env):
        assert not trust_env  # no variable may send a stack's announcements through a proxy
        made.append((url, content, headers))
        return nullcontext(httpx.Response(204))

    monkeypatch.setattr(httpx, "stream", stream)
    return made


def test_the_url_can_stand_beside_the_key(posts):
    webhook_of(IN_SECRET, f"{KEY} {URL}\n", Clock()).post({"cursor": 7}, "msg_1")
    ((url, body, headers),) = posts
    assert (url, Webhook(KEY).verify(body, headers)) == (URL, {"cursor": 7})


@pytest.mark.parametrize(
    "secret", [None, KEY, URL, f"{KEY} {URL} {URL}2", f"{KEY} {URL.replace('https', 'http')}"]
)
def test_nothing_is_posted_without_a_key_and_one_https_url(secret):
    with pytest.raises(InvalidRequest, match="the webhook's secret") as raised:
        webhook_of(IN_SECRET, secret, Clock())
    assert "t0ken" not in str(raised.value)
