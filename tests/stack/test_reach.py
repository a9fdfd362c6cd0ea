"""Cookies, OAuth, bodies and the operator's network settings, on a stack."""

import json

import brotli
import pytest

from tests.support.aws import client
from tests.support.aws_stack import deployed
from tests.support.records import keyed
from tests.support.site import Site


@pytest.fixture
def proxy():
    """A proxy that answers by itself."""
    with Site() as served:
        yield served


def test_a_paged_post_with_a_token_and_a_cookie_through_the_proxy(site, proxy):
    def search(request):
        seen.append(request.headers)
        if not request.headers["Cookie"]:
            return 307, {"Location": "/search", "Set-Cookie": "id=oatmeal"}, b""
        if request.headers["Authorization"] != "Bearer token-31415":
            return 401, {}, b""
        is_first = "after" not in json.loads(request.body)
        answer = {"rows": [{"id": 1}], "next": "t"} if is_first else {"rows": [{"id": 2}]}
        return 200, {"Content-Encoding": "br"}, brotli.compress(json.dumps(answer).encode())

    seen = []
    proxy.pages[site.url("/search")] = search
    proxy.put(site.url("/token"), {"access_token": "token-31415"})
    source = keyed(site.url("/search"), path="rows") | {
        "body": {"q": "pumps"},
        "paginate": {"type": "token", "next": "next", "param": "after", "in": "body"},
        "auth": {
            "type": "oauth2",
            "tokenUrl": site.url("/token"),
            "clientId": "app",
            "clientSecret": "${secret:APP}",
        },
    }
    parameters = {
        "ProxyUrl": proxy.url().replace("//", "//me:${secret:APP}@"),
        "Contact": "ops@example.org",
        "SecretHosts": "APP=127.0.0.1",
    }
    with deployed(parameters) as stack:
        name = f"/deltasync/{stack.name}/APP"
        client("ssm").put_parameter(Name=name, Value="sesame", Type="SecureString")
        first = stack.sync([source])
        assert (first["failures"], first["counts"]["NEW"]) == ([], 2)
        assert stack.sync([source])["outcome"] == "unchanged"
    assert site.hits == []
    assert [headers["Cookie"] for headers in seen] == [None, "id=oatmeal", "id=oatmeal"] * 2
    assert seen[0]["User-Agent"].endswith("+ops@example.org)")
    assert seen[0]["Proxy-Authorization"].startswith("Basic ")
