"""Schemathesis calls every operation, in process. Runs are accepted and never started, so nothing is fetched."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks
from schemathesis.specs.openapi.checks import negative_data_rejection

from deltasync.api.openapi import documents
from deltasync.api.routes import ROUTES
from deltasync.storage.memory import MemoryLog, MemoryObjects
from deltasync.storage.ports import Store
from tests.support.api import Api
from tests.support.engine import Engine
from tests.support.site import Site, page

CHECKS = [
    negative_data_rejection,
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def api():
    engine = Engine(Store(MemoryLog(), MemoryObjects()))
    with Site() as site:
        for n in range(3):
            listing = {"url": site.put("/r.json", [{"id": 0, "n": n}]), "records": {"key": ["id"]}}
            engine.sync(site.put("/p", page(A=f"Edition {n}.")), listing, site.url("/missing"))
    return Api(engine)


@pytest.fixture(scope="module")
def schema(api):
    document = documents()["openapi.json"]
    for route in ROUTES:
        del document["paths"][route.path][route.method.lower()]["security"]  # the gateway's work
    loaded = schemathesis.openapi.from_dict(document)
    loaded.app = api
    return loaded


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: f"{route.method} {route.path}")
def test_any_call_gets_a_documented_answer(api, schema, route):
    operation = schema[route.path][route.method]

    @seed(1)
    @settings(
        max_examples=40,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=HealthCheck,
    )
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]))
    def call(case):
        case.call_and_validate(checks=CHECKS)

    api.faults.clear()
    api.calls.clear()
    call()
    assert (api.faults, bool(api.calls)) == ([], True)
