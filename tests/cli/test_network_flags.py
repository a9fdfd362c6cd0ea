"""The flags for OAuth, the proxy and the contact address."""

import pytest

from tests.support.site import Site, page


@pytest.fixture(autouse=True)
def _restore_what_the_flags_set(_own_folder, monkeypatch):
    monkeypatch.setenv("DELTASYNC_PROXY", "")
    monkeypatch.setenv("DELTASYNC_CONTACT", "")


@pytest.mark.parametrize("command", ["sync", "inspect"])
def test_a_page_with_a_token_through_a_proxy(cli, site, monkeypatch, command):
    def private(request):
        seen.append(request.headers)
        return 200, {"Content-Type": "text/html"}, page(Plans="For customers.").encode()

    seen = []
    monkeypatch.setenv("DELTASYNC_SECRET_APP", "sesame")
    monkeypatch.setenv("DELTASYNC_SECRET_APP_HOSTS", "127.0.0.1")
    with Site() as proxy:
        proxy.pages[site.url("/private")] = private
        proxy.put(site.url("/token"), {"access_token": "token-31415"})
        done = cli(
            command,
            site.url("/private"),
            *("--proxy", proxy.url(), "--contact", "ops@example.org"),
            *("--oauth-token-url", site.url("/token"), "--oauth-client-id", "app"),
            *("--oauth-client-secret", "${secret:APP}"),
        )
    assert done.status == 0, done.err
    assert site.hits == []
    assert seen[0]["Authorization"] == "Bearer token-31415"
    assert seen[0]["User-Agent"].endswith("+ops@example.org)")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--oauth-client-id", "app"], "auth.tokenUrl"),
        (["--proxy", "socks5://127.0.0.1:1080"], "http://HOST:PORT"),
        (["--stack", "prod", "--max-cost-usd", "1", "--contact", "me"], "the stack's Contact"),
    ],
)
def test_mistakes_are_named(cli, site, flags, cause):
    done = cli("sync", site.url(), *flags)
    assert done.status == 2
    assert cause in done.err
