"""Credentials that are written out, in place of secret references."""

import json

import pytest

from deltasync.log.read.source_status import source_statuses
from deltasync.model.source import Source
from tests.support.site import page

RECORDS = {"path": "items", "key": ["id"]}


def oauth(token_url, secret):
    return {"type": "oauth2", "tokenUrl": token_url, "clientId": "me", "clientSecret": secret}


def reported(engine, synced):
    """All that a run's result, the sources' status and the dead letters say."""
    models = [synced.result, *source_statuses(engine.reader), *engine.letters()]
    return "".join(model.model_dump_json() for model in models)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"body": {"password": 987654321}}, ["987654321"]),
        ({"body": {"logins": [{"user": "me", "pass": "hunter2"}]}}, ["hunter2"]),
        ({"body": {"keys": ["${secret:K}", "hunter2"]}}, ["hunter2"]),
        ({"body": {"session": 118, "hasKey": True, "pageToken": None, "bypass": "x"}}, []),
        ({"headers": {"Cookie": "lang=en; sid=${secret:K}"}}, []),
        ({"auth": oauth("https://example.org/token", "hunter2")}, ["hunter2"]),
        ({"auth": oauth("https://example.org/token?key=hunter2", "${secret:K}")}, ["hunter2"]),
        ({"auth": oauth("https://example.org/token?tenant=a", "${secret:K}")}, []),
    ],
)
def test_what_counts_as_a_literal_credential(options, expected):
    source = Source.parse({"url": "https://example.org/", "records": RECORDS} | options)
    assert source.literal_credentials == expected
    assert source.has_literal_credentials == bool(expected)
    assert not any(value in source.without_credentials().model_dump_json() for value in expected)


def test_a_link_that_repeats_a_credential_is_not_reported_with_it(engine, site):
    following = site.put("/second", status=503) + "?api_key=hunter2"
    source = {
        "url": site.put("/first", {"items": [{"id": 1}], "next": following}),
        "params": {"api_key": "hunter2"},
        "records": RECORDS,
        "paginate": {"type": "url", "next": "next"},
    }
    synced = engine.sync(source, site.put("/a", page(A="Apples.")))
    assert synced.result.failures[0].url == site.url("/second?api_key=REDACTED")
    assert "hunter2" not in reported(engine, synced)


def test_an_error_that_quotes_a_credential_is_masked_and_content_is_not(engine, site):
    error = json.dumps({"error": "the token hunter2 has expired"})
    api = {"url": site.put("/api.json", error), "headers": {"Authorization": "Bearer hunter2"}}
    search = {"url": site.put("/a", page(A="Good weather.")), "params": {"key": "weather"}}
    synced = engine.sync(api | {"records": RECORDS}, search)
    assert "the token REDACTED has expired" in synced.result.failures[0].message
    assert "hunter2" not in reported(engine, synced)
    assert synced.texts == ["Good weather."]


def test_a_credential_in_a_sources_url_is_pointed_out_once(engine, site):
    url = site.put("/a", page(A="Apples."))
    [notice] = engine.sync(f"{url}?q=1&api_key=hunter2", f"{url}?keyword=a").result.notices
    assert notice.kind == "credential_in_url"
    assert "api_key=${secret:NAME}" in notice.message
    assert not engine.sync(f"{url}?q=1&api_key=hunter2").result.notices
