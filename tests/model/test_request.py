from decimal import Decimal

import pytest

from deltasync.errors import InvalidRequest
from deltasync.model.request import Request

URL = "https://example.org/"


def parse(**fields):
    return Request.parse({"sources": [URL], "maxCostUsd": "1"} | fields)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"maxCostUsd": None}, "`maxCostUsd` is required"),
        ({"maxCostUsd": "-1"}, "maxCostUsd"),
        ({"maxCostUsd": "Infinity"}, "maxCostUsd"),
        ({"maxCostUsd": True}, "maxCostUsd"),
        ({"dryrun": True}, "did you mean 'dryRun'"),
        (
            {"sources": [{"url": URL, "records": {"keys": ["a"]}}]},
            "sources[0].records: unknown field 'keys'",
        ),
        ({"sources": [{"url": URL, "select": "main"}]}, "sources[0].select: must be a list"),
        ({"sources": [{"url": URL, "maxPages": 3}]}, "`maxPages` needs `discover`"),
        ({"sources": [{"url": URL, "headers": {"X": "a\r\nY: b"}}]}, "on one line"),
        ({"sources": [URL, {"url": URL, "drop": ["nav"]}]}, "give each its own `name`"),
        ({"sources": []}, "`sources` is required"),
        ({"stream": "../up"}, "stream: a stream's name"),
        ({"heartbeatIntervalSecs": 45}, "heartbeatIntervalSecs: must be at most 30"),
        ({"op": "reconcile"}, "`fromCursor` is required"),
        ({"op": "status"}, "`runId` is required"),
    ],
)
def test_errors_name_the_field_and_the_mend(fields, words):
    with pytest.raises(InvalidRequest) as caught:
        parse(**fields)
    assert words in str(caught.value)


def test_a_json_number_is_the_money_that_was_written():
    assert parse(maxCostUsd=0.0115).max_cost_usd == Decimal("0.0115")


def test_a_url_given_twice_is_one_source():
    assert len(parse(sources=[URL, URL + "#top"]).sources) == 1


def test_a_secret_reference_leaves_the_url():
    (source,) = parse(sources=[URL + "?q=1&key=${secret:K}"]).sources
    assert (source.url, source.params) == (URL + "?q=1", {"key": "${secret:K}"})


def test_a_request_survives_its_stored_form():
    request = parse(
        sources=[{"url": URL, "discover": "crawl", "maxPages": 5}], asOf="2026-01-01T00:00:00Z"
    )
    assert Request.parse(request.as_given()) == request


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (
            {"sources": [{"url": URL, "mask": ["\ud800"]}]},
            "sources[0].mask[0]: must be valid Unicode",
        ),
        ({"sources": [{"url": URL, "params": {"\ud800": "a"}}]}, "must be valid Unicode"),
        (
            {"sources": [{"url": URL, "records": {"key": ["\ud800"]}}]},
            "records.key[0]: must be valid Unicode",
        ),
        ({"resume": "\ud800"}, "resume: must be valid Unicode"),
        ({"sources": [{"url": URL, "discover": "auto", "recheckSecs": 10**30}]}, "recheckSecs"),
        ({"guards": {"minRemovals": 10**30}}, "guards.minRemovals"),
        ({"guards": {"minIdentical": 10**30}}, "guards.minIdentical"),
        ({"asOf": "0001-01-01T00:00:00+10:00"}, "asOf: must lie"),
        ({"asOf": "9999-12-31T23:59:59-10:00"}, "asOf: must lie"),
    ],
)
def test_what_cannot_be_stored_is_refused(fields, words):
    with pytest.raises(InvalidRequest) as refusal:
        parse(**fields)
    assert words.encode() in str(refusal.value).encode()
