"""Record sources that send a body, and paging in the body or from a header."""

import json
from decimal import Decimal
from urllib.parse import parse_qsl

import pytest

from deltasync.cli.yaml_text import parse_yaml
from deltasync.errors import InvalidRequest, OutOfTime
from deltasync.fetch.fetcher import HttpFetcher
from deltasync.model.body import FORM
from deltasync.model.source import Source
from tests.support.records import keyed, numbered

ROWS = numbered(5)
URL = "https://api.test/search"
AUTH = {"type": "oauth2", "tokenUrl": URL, "clientId": "app", "clientSecret": "${secret:APP}"}


def search(site, answer):
    """Serve the JSON that `answer` gives for a body's fields. Returns the source, and those fields."""

    def respond(request):
        is_form = request.headers["Content-Type"] == FORM
        text = request.body.decode()
        asked.append(dict(parse_qsl(text)) if is_form else json.loads(text))
        return 200, {}, json.dumps(answer(asked[-1])).encode()

    asked = []
    site.pages["/search"] = respond
    return keyed(site.url("/search"), path="rows"), asked


def after_key(fields):
    at = (fields["variables"].get("after") or {"id": 0})["id"]
    return {"rows": ROWS[at : at + 2], "next": {"id": at + 2} if at < 4 else {}}


def test_one_post(engine, site):
    source, asked = search(site, lambda fields: {"rows": ROWS})
    assert engine.sync(source | {"body": {"q": "é", "size": 5}}).events == {"NEW": 5}
    assert asked == [{"q": "é", "size": 5}]


def test_a_compound_token_in_a_nested_field_outlasts_a_batch(engine, site, monkeypatch):
    def get_one(fetcher, request):
        if fetcher in spent:
            raise OutOfTime
        spent.append(fetcher)
        return get(fetcher, request)

    spent = []
    get = HttpFetcher.get
    monkeypatch.setattr(HttpFetcher, "get", get_one)
    source, asked = search(site, after_key)
    source["body"] = {"variables": {"first": 2}}
    source["paginate"] = {"type": "token", "next": "next", "param": "variables.after", "in": "body"}
    assert engine.sync(source).events == {"NEW": 5}
    assert asked[-1] == {"variables": {"first": 2, "after": {"id": 4}}}
    assert len(spent) == 3


@pytest.mark.parametrize(
    ("body", "offsets"), [({"from": 1}, [1, 3, 5]), ("q=a", ["0", "2", "4", "5"])]
)
def test_offsets_in_a_body(engine, site, body, offsets):
    source, asked = search(site, lambda fields: {"rows": ROWS[int(fields["from"]) :][:2]})
    paginate = {"type": "offset", "param": "from", "in": "body"}
    assert engine.sync(source | {"body": body, "paginate": paginate}).reasons == []
    assert [fields["from"] for fields in asked] == offsets


def test_a_token_that_comes_again_fails_the_list(engine, site):
    source, asked = search(site, lambda fields: {"rows": [{"id": len(asked)}], "next": "same"})
    paginate = {"type": "token", "next": "next", "param": "at", "in": "body"}
    run = engine.sync(source | {"body": {}, "paginate": paginate})
    assert (run.reasons, run.rows) == (["page_loop"], [])


@pytest.mark.parametrize(
    ("paginate", "value"), [({"type": "token", "param": "at"}, "2"), ({"type": "url"}, "?at=2")]
)
def test_the_next_page_in_a_response_header(engine, site, paginate, value):
    site.put("/api?at=2", ROWS[2:], headers={"X-Next": ""})
    url = site.put("/api", ROWS[:2], headers={"x-next": value})
    assert engine.sync(keyed(url, paginate=paginate | {"header": "X-Next"})).events == {"NEW": 5}


@pytest.mark.parametrize(
    "spelling",
    [
        {"method": "post", "body": ' {"n": 2.5, "all": true, "zip": "007", "in": ["1", 2, "no"]}'},
        {"body": {"n": Decimal("2.5"), "all": True, "zip": "007", "in": ("1", 2, "no")}},
        parse_yaml("body: {n: 2.5, all: true, zip: 007, in: ['1', 2, no]}"),
    ],
)
def test_spellings_of_a_json_body(spelling):
    source = Source.parse(keyed(URL) | spelling)
    assert (source.method, source.sends_form) == ("POST", False)
    assert json.dumps(source.body) == '{"n": 2.5, "all": true, "zip": "007", "in": ["1", 2, "no"]}'
    assert Source.parse(source.as_given()) == source


def test_a_form_stays_one_when_it_is_stored():
    source = Source.parse(Source.parse(keyed(URL) | {"body": "q=a+b&t=1&t=2"}).as_given())
    assert (source.body, source.sends_form) == ({"q": "a b", "t": ["1", "2"]}, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "GET", "body": {}}, "a GET has no body"),
        ({"method": "DELETE"}, "'GET' or 'POST'"),
        ({"body": {}, "records": None}, "need `records`"),
        ({"body": "{q: 1}"}, "not valid JSON"),
        ({"body": "pumps"}, "neither JSON nor a form"),
        ({"body": '<query a="b"/>'}, "cannot be sent"),
        ({"body": {"n": float("nan")}}, "finite"),
        ({"body": parse_yaml("body: &a {x: *a}")["body"]}, "nested"),
        ({"body": {}, "headers": {"content-type": "text/xml"}}, "change the Content-Type"),
        ({"paginate": {"type": "page", "in": "body"}}, "a GET has no body"),
        ({"body": {}, "paginate": {"type": "link", "in": "body"}}, "take `in` out"),
        ({"paginate": {"type": "url", "next": "a", "header": "b"}}, "keep one"),
        ({"auth": AUTH, "headers": {"authorization": "x"}}, "take it out of `headers`"),
    ],
)
def test_what_cannot_be_sent_is_refused(options, cause):
    with pytest.raises(InvalidRequest, match=cause):
        Source.parse(keyed(URL) | options)


@pytest.mark.parametrize(
    "options",
    [
        lambda value: {"body": {"q": "a", "login": [{"password": value}]}},
        lambda value: {"auth": AUTH | {"clientSecret": value}},
    ],
)
def test_a_literal_credential_is_not_stored_and_a_reference_is(options):
    literal = Source.parse(keyed(URL) | options("hunter2"))
    assert literal.has_literal_credentials
    assert "hunter2" not in literal.without_credentials().model_dump_json()
    referring = Source.parse(keyed(URL) | options("${secret:APP}"))
    assert referring.refers_to_secret
    assert not referring.has_literal_credentials
