"""Methods and bodies."""

import json

import pytest

from deltasync.fetch.port import BodyFields, FetchRequest, Validators

API = "https://api.example.org/search"
RESULT = "https://api.example.org/result"
QUERY = {"method": "POST", "body": BodyFields({"q": "pumps"}), "content_type": "application/json"}


@pytest.fixture
def secret(web):
    web.environ["DELTASYNC_SECRET_KEY"] = 'sw"ord&fish'
    web.environ["DELTASYNC_SECRET_KEY_HOSTS"] = "api.example.org"


def test_bytes_are_sent_as_they_are(local, site):
    site.pages["/echo"] = lambda r: (200, {}, r.headers["Content-Type"].encode() + r.body)
    request = FetchRequest(
        site.url("/echo"), method="POST", body=b" ${secret:KEY}", content_type="text/plain"
    )
    assert local().get(request).body == b"text/plain ${secret:KEY}"


def test_a_secret_in_a_field_is_escaped_for_the_body_and_masked_in_the_answer(web, secret):
    web.put(API, b'you sent sw\\"ord&fish')
    body = BodyFields({"login": [{"key": "${secret:KEY}"}]})
    assert web.get(API, method="POST", body=body).body == b"you sent REDACTED"
    assert json.loads(web.requests[0].content) == {"login": [{"key": 'sw"ord&fish'}]}


def test_a_page_token_cannot_ask_for_a_secret(web, secret):
    body = BodyFields({"variables": {"n": 5}}, paging={"variables.after": "${secret:KEY}"})
    web.get(API, method="POST", body=body)
    sent = json.loads(web.requests[0].content)
    assert sent == {"variables": {"n": 5, "after": "${secret:KEY}"}}


def test_a_form(web):
    fields = {"q": "é &", "tag": ["a", "b"], "all": True, "none": None}
    web.get(API, method="POST", body=BodyFields(fields, is_form=True, paging={"page.n": 2}))
    assert web.requests[0].content == b"q=%C3%A9+%26&tag=a&tag=b&all=true&page.n=2"


def test_a_post_is_never_conditional(web):
    web.put(API, (200, {"ETag": '"1"'}, b"[]"))
    fetched = web.get(API, validators=lambda url: Validators('"1"'), **QUERY)
    assert "If-None-Match" not in web.requests[0].headers
    assert fetched.validators == Validators()


@pytest.mark.parametrize(
    ("status", "method", "content"),
    [
        (302, "GET", b""),
        (303, "GET", b""),
        (307, "POST", b'{"q":"pumps"}'),
        (308, "POST", b'{"q":"pumps"}'),
    ],
)
def test_a_redirect_keeps_the_body_where_browsers_do(web, status, method, content):
    web.put(API, (status, {"Location": RESULT}))
    web.get(API, **QUERY)
    assert (web.requests[1].method, web.requests[1].content) == (method, content)


@pytest.mark.parametrize("target", [API, API + "/"])
def test_a_302_to_the_same_resource_repeats_the_query(web, target):
    web.put(API, (302, {"Location": target}), b"[]")
    web.get(API, **QUERY)
    assert [request.content for request in web.requests] == [b'{"q":"pumps"}'] * 2


@pytest.mark.parametrize(
    ("status", "target"),
    [(301, RESULT), (302, "https://other.example/search"), (307, "https://other.example/")],
)
def test_a_source_neither_loses_its_body_nor_hands_it_to_another_origin(web, status, target):
    web.put(API, (status, {"Location": target}))
    error = web.failure(API, **QUERY)
    assert error.reason == "bad_redirect"
    assert target in error.message
    assert web.urls == [API]
