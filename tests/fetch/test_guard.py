"""Only fake resolvers and transports are used here: no address below is ever dialled."""

import pytest

from deltasync.errors import InvalidRequest
from deltasync.fetch.guard import AddressPolicy
from deltasync.fetch.port import FetchRequest

PUBLIC = "93.184.216.34"
PRIVATE = [
    "127.0.0.1",
    "10.1.2.3",
    "172.16.0.1",
    "192.168.1.1",
    "100.64.0.1",
    "198.18.0.1",
    "192.0.0.8",
    "240.0.0.1",
    "::1",
    "fc00::1",
    "fec0::1",
    "::ffff:127.0.0.1",
    "64:ff9b::10.0.0.1",
    "2002:7f00:1::",
    "::10.0.0.1",
]
NEVER = [
    "169.254.169.254",
    "169.254.170.2",
    "fe80::1",
    "fe80::1%eth0",
    "fd00:ec2::254",
    "100.100.100.200",
    "0.0.0.0",
    "::",
    "224.0.0.1",
    "168.63.129.16",
    "::ffff:169.254.169.254",
    "64:ff9b::a9fe:a9fe",
    "2002:a9fe:a9fe::",
]
URL = "https://a.test/"


def resolving(web, address, *allowed):
    web.put(URL, b"page")
    return web.fetcher(policy=AddressPolicy(allowed), resolver=lambda name, port: [address])


@pytest.mark.parametrize(
    "address", [PUBLIC, "2606:4700::1", f"64:ff9b::{PUBLIC}", f"::ffff:{PUBLIC}"]
)
def test_public_addresses_need_no_opt_in(web, address):
    assert resolving(web, address).get(FetchRequest(URL)).body == b"page"


@pytest.mark.parametrize("address", PRIVATE)
def test_private_addresses_need_one(web, address):
    error = web.failure(URL, resolving(web, address))
    assert (error.reason, error.transient, web.requests) == ("address_refused", False, [])
    for entry in ("a.test", "*.test", address):
        assert resolving(web, address, entry).get(FetchRequest(URL)).outcome == "content"


@pytest.mark.parametrize("address", NEVER)
def test_nothing_opens_link_local_or_metadata_addresses(web, address):
    assert (
        web.failure(URL, resolving(web, address, "a.test", "0.0.0.0/0", "::/0")).reason
        == "address_refused"
    )
    assert web.requests == []


@pytest.mark.parametrize(
    "host", ["10.0.0.1", "2130706433", "0x7f.1", "[::ffff:10.0.0.1]", "inside.test"]
)
def test_every_redirect_is_checked(web, host):
    web.put(URL, (302, {"Location": f"http://{host}/"}))
    fetcher = web.fetcher(resolver=lambda name, port: [PUBLIC if name == "a.test" else "10.0.0.1"])
    assert web.failure(URL, fetcher).reason == "address_refused"
    assert web.urls == [URL]


def test_a_refused_host_costs_one_look_up_and_no_waiting(web):
    asked = []
    fetcher = web.fetcher(
        requests_per_second=1, resolver=lambda name, port: asked.append(name) or ["10.0.0.1"]
    )
    assert {web.failure(f"{URL}{n}", fetcher, robots=n > 4).reason for n in range(9)} == {
        "address_refused"
    }
    assert (asked, web.clock.elapsed_s) == (["a.test"], 0)


def test_the_host_list_comes_before_dns_and_cannot_be_widened(web):
    policy = AddressPolicy(only_hosts=("*.a.test",)).with_named(["https://b.test/"])
    asked = []
    fetcher = web.fetcher(policy=policy, resolver=lambda name, port: asked.append(name) or [PUBLIC])
    for url in ("https://b.test/", "https://evila.test/", "https://x.a.test.b.test/"):
        assert "DELTASYNC_ONLY_HOSTS" in web.failure(url, fetcher).message
    assert fetcher.get(FetchRequest("https://X.a.test./")).outcome == "gone"
    assert asked == ["x.a.test"]


def test_naming_a_url_opens_only_its_host():
    urls = [
        "http://LOCALHOST:8000/a",
        "http://[::1]/",
        "http://*.corp/",
        "nonsense",
        "http://localhost/b",
    ]
    assert AddressPolicy().with_named(urls).allow_private == ("localhost", "::1")


def test_settings():
    environ = {
        "DELTASYNC_ALLOW_PRIVATE": " wiki.corp, 10.0.0.0/8,",
        "DELTASYNC_ONLY_HOSTS": "*.bücher.test",
    }
    policy = AddressPolicy.from_env(environ)
    assert policy == AddressPolicy(("wiki.corp", "10.0.0.0/8"), ("*.bücher.test",))
    policy.check_host("www.xn--bcher-kva.test")


@pytest.mark.parametrize(
    "entry", ["http://a.test", "a.test:80", "10.0.0.0/33", "*", "a b", "10", "a.*.test", "a;b"]
)
def test_malformed_settings_are_named(entry):
    with pytest.raises(InvalidRequest, match="DELTASYNC_ALLOW_PRIVATE"):
        AddressPolicy.from_env({"DELTASYNC_ALLOW_PRIVATE": entry})
