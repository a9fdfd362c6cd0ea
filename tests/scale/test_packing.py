"""Requests that are larger than one call of a function."""

import base64
import json
import zlib

import pytest

from deltasync.aws import submit_payload
from deltasync.client.stack import Stack
from deltasync.errors import InvalidRequest
from deltasync.model.request import Request
from tests.support.aws_stack import deployed
from tests.support.site import page

LAMBDA_PAYLOAD_BYTES = 6 * 2**20


def test_a_request_over_the_limit_of_a_call_is_run(site):
    sources = [
        {"url": site.put("/a", page(A="One.")), "drop": [".advert"] * 10, "name": f"{n}" * 2000}
        for n in range(3)
    ]
    with deployed() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr(submit_payload, "MAX_PAYLOAD_BYTES", 1000)
        started = Stack(stack.name).start(Request.parse({"sources": sources, "maxCostUsd": "1"}))
        assert stack.wait(started.run_id)["counts"] == {"NEW": 1}
        assert len(json.dumps(stack.calls_of("Submit")[0].event)) < 1000


def test_a_long_list_fits_one_call():
    urls = [f"https://example.org/{'a-long-folder/' * 100}{n}" for n in range(5000)]
    request = Request.parse({"sources": urls, "maxCostUsd": "1"})
    payload = submit_payload.pack(request)
    assert len(payload) < LAMBDA_PAYLOAD_BYTES < sum(map(len, urls))
    assert submit_payload.unpack(json.loads(payload)) == request


@pytest.mark.parametrize(
    "packed", [None, "?", "AAAA", base64.b64encode(zlib.compress(b'"%b"' % (b"a" * 200))).decode()]
)
def test_what_cannot_be_unpacked_within_the_bound_is_refused(packed, monkeypatch):
    monkeypatch.setattr(submit_payload, "MAX_REQUEST_BYTES", 100)
    with pytest.raises(InvalidRequest, match="packed: must be"):
        submit_payload.unpack({"packed": packed})
