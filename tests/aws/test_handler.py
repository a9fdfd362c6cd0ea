import json
import subprocess
import sys

import pytest

from deltasync.aws.handler import MAX_MESSAGE_CHARS, crash_from


def test_a_functions_own_error_keeps_its_message_and_stack():
    cause = json.dumps({"errorMessage": "boom", "stackTrace": ["a\n", "b\n"]})
    crash = crash_from({"plan": {"Error": "KeyError", "Cause": cause}})
    assert (crash.step, crash.error, crash.message, crash.stack) == (
        "plan",
        "KeyError",
        "boom",
        "a\nb\n",
    )


@pytest.mark.parametrize(
    "cause", ["plain words", "[1]", "null", "{}", '{"errorMessage": "cut of', "x" * 32_768]
)
def test_any_other_cause_is_kept_as_text(cause):
    assert (
        crash_from({"stage": {"Error": "States.Timeout", "Cause": cause}}).message
        == cause[:MAX_MESSAGE_CHARS]
    )


def test_a_failure_may_have_no_name_and_no_cause():
    assert crash_from({"stage": {"Cause": None}}).error == "Unknown"


@pytest.mark.parametrize("module", ["deltasync.client.stack", "deltasync.api.routes"])
def test_what_runs_outside_lambda_needs_no_powertools(module):
    code = f"import sys, {module}; print('aws_lambda_powertools' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
