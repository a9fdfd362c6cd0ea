"""OAuth client credentials."""

import json
from base64 import b64encode
from urllib.parse import parse_qsl

import pytest

from deltasync.fetch.port import FetchRequest
from deltasync.model.auth import OAuth

API = "https://api.test/rows"
LOGIN = "https://login.test/token"
AUTH = OAuth(
    type="oauth2", token_url=LOGIN, client_id="app", client_secret="${secret:APP}", scope="read"
)


def token(value, **fields):
    return json.dumps({"access_token": value, **fields}).encode()


def bearers(web):
    return [r.headers.get("Authorization") for r in web.requests if str(r.url) != LOGIN]


@pytest.fixture(autouse=True)
def client(web):
    web.environ["DELTASYNC_SECRET_APP"] = "open:sesame"
    web.environ["DELTASYNC_SECRET_APP_HOSTS"] = "login.test,api.test"
    web.put(LOGIN, token("token-1", expires_in="100"), token("token-2"), token("token-3"))
    web.put(API, b"[]")


def test_the_credentials_go_in_a_header_and_else_in_the_form(web):
    web.put(LOGIN, 401, token("token-1"))
    web.get(API, auth=AUTH)
    first, second, _ = web.requests
    assert first.headers["Authorization"] == "Basic " + b64encode(b"app:open%3Asesame").decode()
    assert first.content == b"grant_type=client_credentials&scope=read"
    assert "Authorization" not in second.headers
    assert dict(parse_qsl(second.content.decode()))["client_secret"] == "open:sesame"


def test_a_token_is_used_until_just_before_it_expires(web):
    fetcher = web.fetcher()
    for wait_s in (0, 60, 20, 10_000):
        web.clock.sleep(wait_s)
        fetcher.get(FetchRequest(API, auth=AUTH))
    assert bearers(web) == ["Bearer token-1"] * 2 + ["Bearer token-2"] * 2


def test_each_401_after_a_success_renews_the_token(web):
    web.put(API, 401, b"one", 401, b"two")
    fetcher = web.fetcher()
    assert [fetcher.get(FetchRequest(API, auth=AUTH)).body for _ in "12"] == [b"one", b"two"]
    assert bearers(web)[-1] == "Bearer token-3"


def test_a_site_that_refuses_every_token_costs_two(web):
    web.put(API, 401)
    fetcher = web.fetcher()
    assert {web.failure(API, fetcher, auth=AUTH).reason for _ in range(5)} == {"http_401"}
    assert web.urls.count(LOGIN) == 2


@pytest.mark.parametrize(
    ("answer", "requests"),
    [
        (400, 2),
        (404, 1),
        ((307, {"Location": "/elsewhere"}), 1),
        (b"<html>Sign in</html>", 1),
        (b"[]", 1),
        (token("two\r\nlines"), 1),
        (token(7), 1),
    ],
)
def test_a_refusal_is_a_failure_and_is_not_asked_for_again(web, answer, requests):
    web.put(LOGIN, answer)
    fetcher = web.fetcher()
    for _ in range(3):
        error = web.failure(API, fetcher, auth=AUTH)
        assert (error.reason, error.transient) == ("auth_failed", False)
        assert LOGIN in error.message
    assert web.urls == [LOGIN] * requests


def test_an_outage_of_the_token_endpoint_is_transient(web):
    web.put(LOGIN, 503, 503, 503, token("token-1"))
    fetcher = web.fetcher()
    assert web.failure(API, fetcher, auth=AUTH).transient
    assert fetcher.get(FetchRequest(API, auth=AUTH)).body == b"[]"


@pytest.mark.parametrize("hosts", ["login.test", "api.test"])
def test_the_secret_must_be_bound_to_both_hosts(web, hosts):
    web.environ["DELTASYNC_SECRET_APP_HOSTS"] = hosts
    assert web.failure(API, auth=AUTH).reason == "secret_unbound"
    assert web.requests == []


def test_the_token_stays_at_the_origin_and_its_echo_is_masked(web):
    web.put(API, (302, {"Location": "https://cdn.test/file"}))
    web.put("https://cdn.test/file", (200, {"X-Echo": "token-1"}, b"for token-1"))
    fetched = web.get(API, auth=AUTH)
    assert (fetched.body, fetched.headers["x-echo"]) == (b"for REDACTED", "REDACTED")
    web.get("https://cdn.test/file", auth=AUTH, origin=API)
    assert bearers(web) == ["Bearer token-1", None, None]


def test_neither_secret_nor_token_crosses_the_internet_in_the_clear(web):
    plain_login = AUTH.model_copy(update={"token_url": "http://login.test/token"})
    assert web.failure(API, auth=plain_login).reason == "secret_insecure"
    assert web.failure("http://api.test/rows", auth=AUTH).reason == "secret_insecure"
    assert web.urls == [LOGIN]
