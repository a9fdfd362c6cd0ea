"""The operator's proxy and contact address. The proxy is a server on loopback that answers by itself."""

import ssl
from base64 import b64encode

import pytest

from deltasync.errors import InvalidRequest, SourceError
from deltasync.fetch.addresses import proxy_addresses
from deltasync.fetch.guard import AddressPolicy
from deltasync.fetch.hop import HopRequest
from deltasync.fetch.port import FetchRequest
from deltasync.fetch.proxy import Proxy
from tests.support.certificates import self_signed
from tests.support.site import Site

BASIC = "Basic " + b64encode(b"me:p@ss").decode()


def unknown(name, port):
    raise OSError


def through(proxy):
    return {
        "DELTASYNC_PROXY": proxy.url().replace("//", "//me:${secret:PROXY}@"),
        "DELTASYNC_SECRET_PROXY": "p@ss",
        "DELTASYNC_SECRET_PROXY_HOSTS": "127.0.0.1",
    }


def failure(fetcher, url):
    with pytest.raises(SourceError) as caught:
        fetcher.get(FetchRequest(url))
    return caught.value


def test_a_plain_request_is_addressed_to_the_proxy(site, local):
    seen = []
    url = "http://docs.test:81/a?b=1"
    site.pages[url] = lambda request: seen.append(request.headers) or (200, {}, b"ok")
    request = FetchRequest(url, headers={"Proxy-Authorization": "the source's"})
    assert local(through(site), unknown).get(request).body == b"ok"
    assert seen[0]["Host"] == "docs.test:81"
    assert seen[0].get_all("Proxy-Authorization") == [BASIC]


def test_https_goes_through_a_tunnel_and_checks_the_certificate(site, local, tmp_path, monkeypatch):
    def tunnel(request):
        seen.append(request.headers["Proxy-Authorization"])
        request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with context.wrap_socket(request.connection, server_side=True) as inside:
            seen.append(inside.recv(4096))
            inside.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")

    seen = []
    certificate = self_signed(tmp_path / "site.pem", "docs.test")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    site.pages.update({"docs.test:443": tunnel, "other.test:443": tunnel})
    fetcher = local(through(site), unknown)
    assert fetcher.get(FetchRequest("https://docs.test/a")).body == b"ok"
    assert seen[0] == BASIC
    assert seen[1].startswith(b"GET /a HTTP/1.1\r\n")
    assert b"Proxy" not in seen[1]
    assert failure(fetcher, "https://other.test/").reason == "tls"


@pytest.mark.parametrize(
    ("url", "status", "transient"),
    [
        ("http://docs.test/", 407, False),
        ("https://docs.test/", 407, False),
        ("https://docs.test/", 404, False),
        ("https://docs.test/", 502, True),
    ],
)
def test_the_proxys_refusal_is_not_the_sites_answer(site, local, url, status, transient):
    site.pages["docs.test:443"] = site.pages["http://docs.test/"] = (status, {}, b"no")
    error = failure(local(through(site), unknown), url)
    assert (error.reason, error.transient) == ("proxy", transient)
    assert str(status) in error.message


def test_a_proxy_that_is_down_is_named_and_not_bypassed(site, local):
    with Site() as stopped:
        settings = through(stopped)
    assert failure(local(settings), site.put("/", "ok")).reason == "proxy"
    assert site.hits == []
    direct = local(settings | {"DELTASYNC_NO_PROXY": "127.0.0.1"})
    assert direct.get(FetchRequest(site.url())).body == b"ok"


@pytest.mark.parametrize(
    ("url", "secret", "reason"),
    [
        ("http://10.0.0.9/", False, "address_refused"),
        ("https://private.test/", False, "address_refused"),
        ("https://mixed.test/", False, "address_refused"),
        ("http://public.test/", True, "secret_insecure"),
        ("http://unknown.test/", True, "secret_insecure"),
    ],
)
def test_what_the_guard_still_refuses(url, secret, reason):
    dns = {
        "proxy.test": ["10.0.0.1"],
        "private.test": ["10.0.0.9"],
        "public.test": ["93.184.216.34"],
        "mixed.test": ["93.184.216.34", "10.0.0.9"],
    }
    hop = HopRequest(url, [], secret)
    with pytest.raises(SourceError) as caught:
        proxy_addresses(hop, Proxy("proxy.test", 80), AddressPolicy(), lambda n, _: dns.get(n, []))
    assert caught.value.reason == reason


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" ", None),
        ("Proxy.corp:3128", Proxy("proxy.corp", 3128)),
        ("HTTP://[::1]:8080/", Proxy("[::1]", 8080)),
        ("http://me:p%40ss@proxy.corp", Proxy("proxy.corp", 80, "me:p@ss")),
    ],
)
def test_spellings_of_a_proxy(text, expected):
    assert AddressPolicy.from_env({"DELTASYNC_PROXY": text}).proxy == expected


@pytest.mark.parametrize(
    ("setting", "text"),
    [
        ("DELTASYNC_PROXY", "socks5://me:hunter2@proxy.corp:1080"),
        ("DELTASYNC_PROXY", "https://me:hunter2@proxy.corp"),
        ("DELTASYNC_PROXY", "http://proxy.corp:99999"),
        ("DELTASYNC_PROXY", "http://proxy.corp/proxy.pac"),
        ("DELTASYNC_CONTACT", "a@example.org\r\nX: y"),
        ("DELTASYNC_CONTACT", "me (at) example.org"),
    ],
)
def test_a_bad_setting_is_named_and_not_repeated(setting, text):
    with pytest.raises(InvalidRequest, match=setting) as caught:
        AddressPolicy.from_env({setting: text})
    assert text not in str(caught.value)


def test_the_contact_is_in_the_user_agent(web):
    policy = AddressPolicy.from_env({"DELTASYNC_CONTACT": "ops@example.org"})
    web.fetcher(policy=policy).get(FetchRequest("https://a.test/", robots=True))
    agents = {request.headers["User-Agent"].partition(" ")[2] for request in web.requests}
    assert agents == {"(Delta-Sync Sentinel; +ops@example.org)"}
