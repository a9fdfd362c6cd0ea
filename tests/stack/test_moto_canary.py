"""The harness leans on private parts of moto. When an upgrade moves one, these say which."""

import inspect
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from moto.stepfunctions.parser.asl.component.common.retry import retrier_decl
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils

from deltasync.errors import ConditionFailed
from deltasync.storage.ports import Write
from tests.support.aws import aws_store
from tests.support.aws_stack import PlatformError


def test_the_patched_names_are_there():
    parameters = inspect.signature(lambda_eval_utils._invoke_lambda_function).parameters
    assert list(parameters) == ["parameters", "region", "state_credentials"]
    assert "time.sleep(" in inspect.getsource(retrier_decl)


def test_moto_calls_our_handlers_and_retries_by_error_name(stack, urls):
    def unavailable(event, proceed):
        raise PlatformError("StoreUnavailable")

    stack.around("Begin", unavailable, 4)  # more than any other error is allowed
    assert stack.sync(urls)["outcome"] == "committed"
    assert len(stack.retry_waits_s) == 4


def test_conditional_writes_are_atomic_under_threads():
    with aws_store() as store:
        store.log.transact("p", [Write("k", {"n": 0})])

        def increment(_):
            seen = store.log.get("p", "k")["n"]
            with suppress(ConditionFailed):
                store.log.transact("p", [Write("k", {"n": seen + 1}, {"n": seen})])
                return 1
            return 0

        with ThreadPoolExecutor(8) as pool:
            assert sum(pool.map(increment, range(80))) == store.log.get("p", "k")["n"]


def test_the_harness_notices_a_call_that_a_role_does_not_allow(stack):
    stack.runtime("Health").store.objects.put("streams/s/log/r/h", b"")
    assert stack.denied() == {
        ("HealthFunction", "s3:PutObject", "arn:aws:s3:::sentinel-bucket/streams/s/log/r/h")
    }
    stack.wire.calls.clear()
