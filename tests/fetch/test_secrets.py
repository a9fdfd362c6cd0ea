import html
import json
import logging
import traceback
from urllib.parse import quote, quote_plus

import httpx
import pytest

from deltasync.errors import SourceError
from deltasync.fetch.guard import AddressPolicy
from deltasync.fetch.port import FetchRequest
from deltasync.fetch.secrets import EnvSecrets, check_binding, references

SECRET = "open/sesame+4&2=é"
ENCODED = quote(SECRET, safe="")
URL = "https://a.test/list"
CREDENTIALS = {
    "headers": {"Authorization": "Bearer ${secret:key}", "X-Team": "7"},
    "params": {"k": "${secret:key}"},
}


@pytest.fixture(autouse=True)
def bound(web):
    web.environ.update(DELTASYNC_SECRET_KEY=SECRET + "\n", DELTASYNC_SECRET_KEY_HOSTS="a.test")


def test_references():
    assert references("${secret:A}:${secret:team/b-2} $secret:C") == ["A", "team/b-2"]


def test_secrets_are_sent_and_not_shown(web, caplog):
    caplog.set_level(logging.DEBUG)
    response = web.get(web.put(URL + "?k=old&q=a+b", b"ok"), **CREDENTIALS)
    assert web.urls == [f"{URL}?q=a+b&k={ENCODED}"]
    assert web.requests[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert "sesame" not in repr(response) + caplog.text


def test_unknown_and_unbound_secrets_send_nothing(web):
    assert web.failure(URL, headers={"X": "${secret:other}"}).reason == "secret_unknown"
    assert web.failure("https://b.test/", **CREDENTIALS).reason == "secret_unbound"
    assert web.requests == []


def test_a_secret_without_hosts_goes_nowhere():
    with pytest.raises(SourceError, match="DELTASYNC_SECRET_K_HOSTS"):
        EnvSecrets({"DELTASYNC_SECRET_K": "value"}).reveal("K", "a.test")


def test_a_binding_may_name_a_port():
    for host in ("a.test:8443", "x.b.test:1", "[::1]:80", "c.test"):
        check_binding("K", host, "a.test:8443, *.b.test, [::1]:80, c.test:443", "the list")
    for host in ("a.test", "a.test:8444", "b.test", "[::1]:81"):
        with pytest.raises(SourceError, match="the list"):
            check_binding("K", host, "a.test:8443, *.b.test, [::1]:80", "the list")


def test_plain_http_is_for_private_hosts_only(web):
    public = web.fetcher(resolver=lambda name, port: ["93.184.216.34"])
    assert web.failure("http://a.test/", public, **CREDENTIALS).reason == "secret_insecure"
    assert web.requests == []
    private = web.fetcher(
        policy=AddressPolicy(("a.test",)), resolver=lambda name, port: ["10.0.0.1"]
    )
    assert private.get(FetchRequest("http://a.test/", **CREDENTIALS)).outcome == "gone"


@pytest.mark.parametrize("elsewhere", ["https://b.test", "https://a.test:444", "http://a.test"])
def test_nothing_of_the_source_follows_a_redirect_away_or_back(web, elsewhere):
    web.put(URL, (302, {"Location": f"{elsewhere}/x?k={ENCODED}&back={quote(ENCODED)}&sig=1"}))
    web.put(f"{elsewhere}/x", (302, {"Location": "https://a.test/home"}))
    web.get(URL, **CREDENTIALS)
    assert web.urls[1:] == [f"{elsewhere}/x?sig=1", "https://a.test/home"]
    assert not any(
        {"authorization", "x-team"} & set(request.headers) for request in web.requests[1:]
    )


def test_credentials_go_only_to_the_origin_named(web):
    web.get("https://b.test/", origin="https://a.test", **CREDENTIALS)
    assert web.urls == ["https://b.test/"] and "authorization" not in web.requests[0].headers


def test_a_redirect_at_home_keeps_the_secret_out_of_the_identity(web):
    web.put(URL, (301, {"Location": f"/new?k={ENCODED}"}))
    web.put("https://a.test/new", (301, {"Location": f"/signed/{ENCODED}"}))
    response = web.get(URL, **CREDENTIALS)
    assert (response.url, response.final_url) == (
        "https://a.test/new",
        "https://a.test/signed/REDACTED",
    )
    assert web.urls[-1] == f"https://a.test/signed/{ENCODED}?k={ENCODED}"


@pytest.mark.parametrize(
    "echo",
    [
        SECRET,
        ENCODED,
        ENCODED.lower(),
        quote(ENCODED),
        quote_plus(SECRET, safe="/"),
        html.escape(SECRET),
        json.dumps(SECRET)[1:-1].replace("/", "\\/").replace("&", "\\u0026"),
    ],
)
def test_echoes_are_scrubbed(web, echo):
    headers = {"Link": f"</2?k={ENCODED}>; rel=next", "ETag": f'"{ENCODED}"'}
    response = web.get(
        web.put(URL, (200, headers, f"next: /2?k={echo}&p=2".encode())), **CREDENTIALS
    )
    assert response.body == b"next: /2?k=REDACTED&p=2"
    assert (response.link_header, response.validators.etag) == ("</2?k=REDACTED>; rel=next", None)


def test_a_short_secret_is_scrubbed_only_as_a_parameter(web):
    web.environ["DELTASYNC_SECRET_KEY"] = "cat"
    assert (
        web.get(web.put(URL, b"a cat /2?k=cat&q=cats"), **CREDENTIALS).body
        == b"a cat /2?k=REDACTED&q=cats"
    )


def test_failures_do_not_quote_secrets(web):
    errors = [
        web.failure(web.put(URL, httpx.RemoteProtocolError(f"bad line {SECRET}")), **CREDENTIALS)
    ]
    web.environ["DELTASYNC_SECRET_KEY"] = SECRET + "\r\nX-Injected: 1"
    errors.append(web.failure(URL, **CREDENTIALS))
    assert [error.reason for error in errors] == ["disconnected", "secret_invalid"]
    assert "sesame" not in "".join(
        line for error in errors for line in traceback.format_exception(error)
    )


def test_the_debug_log_of_a_real_exchange_holds_no_secret(site, local, caplog):
    caplog.set_level(logging.DEBUG)
    fetcher = local({"DELTASYNC_SECRET_KEY": SECRET, "DELTASYNC_SECRET_KEY_HOSTS": "127.0.0.1"})
    fetcher.get(FetchRequest(site.put("/", "ok", headers={"Link": ENCODED}), **CREDENTIALS))
    assert site.hits == [(f"/?k={ENCODED}", 200)] and "sesame" not in caplog.text
