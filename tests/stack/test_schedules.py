"""`deltasync schedule`, and what becomes of a trigger."""

import json

import pytest

from deltasync.cli.main import main
from deltasync.clock import timestamp
from deltasync.log.runs import recent_runs
from deltasync.ops.dead_letters.manage import find
from deltasync.ops.schedules.store import Schedules
from tests.support.aws import client
from tests.support.aws_events import message, pump
from tests.support.aws_stack import PlatformError, deployed
from tests.support.aws_wire import error


@pytest.fixture
def add(stack, tmp_path):
    client("scheduler").create_schedule_group(Name=stack.outputs["ScheduleGroupName"])

    def call(name, sources, *flags, **fields):
        (file := tmp_path / "sources.json").write_text(
            json.dumps({"sources": sources, "maxCostUsd": "1"} | fields)
        )
        return main(
            [
                "schedule",
                "add",
                name,
                "-f",
                str(file),
                *(flags or ("--every", "1d")),
                "--stack",
                stack.name,
            ]
        )

    return call


def timer(stack, name):
    return client("scheduler").get_schedule(Name=name, GroupName=stack.outputs["ScheduleGroupName"])


def event(stack, name):
    moment = timestamp(stack.clock.now_ms())
    return json.loads(
        timer(stack, name)["Target"]["Input"].replace("<aws.scheduler.scheduled-time>", moment)
    )


def fire(stack, name):
    return stack.wait(stack.invoke("Submit", event(stack, name))["runId"])


def late(stack):
    return stack.invoke("Sweep", {})["SchedulesLate"]


def test_a_schedule_is_added_replaced_listed_and_removed(stack, add, urls, capsys):
    assert (
        add("docs", urls[:1]) == add("docs", urls, "--cron", "0 6 * * ? *", "--stream", "news") == 0
    )
    assert timer(stack, "docs")["ScheduleExpression"] == "cron(0 6 * * ? *)"
    trigger = event(stack, "docs")
    result = stack.wait(stack.invoke("Submit", trigger)["runId"])
    assert (result["stream"], result["counts"]["NEW"]) == ("news", 3)
    assert stack.invoke("Submit", trigger)["runId"] == result["runId"]
    capsys.readouterr()
    assert main(["schedule", "list", "--json", "--stack", stack.name]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert (listed["sources"], listed["outcome"], listed["late"]) == (2, "committed", False)
    assert [main(["schedule", "remove", "docs", "--stack", stack.name]) for _ in range(2)] == [0, 1]
    assert (
        stack.invoke("Submit", trigger),
        list(stack.store.objects.list("streams/_schedules/")),
    ) == ({}, [])


def test_no_text_of_a_source_file_reaches_the_timer(stack, add, urls):
    sources = [
        {"url": f"{urls[0]}?{n}-{'x' * 1000}", "name": f"<aws.scheduler.execution-id>{n}"}
        for n in range(500)
    ]
    assert add("big", sources) == 0
    assert event(stack, "big").keys() == {"schedule", "time"}
    schedules = Schedules(stack.store)
    assert schedules.request_of(schedules.get("big")).as_given()["sources"] == sources


@pytest.mark.parametrize(
    ("source", "fields"),
    [
        ({"headers": {"Authorization": "Bearer s3cr3t"}}, {}),
        ({"select": ["p >"]}, {}),
        ({}, {"idempotencyKey": "k"}),
        ({}, {"op": "forget"}),
        ({}, {"maxCostUsd": None}),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_stored(stack, add, urls, source, fields):
    stack.wire.calls.clear()
    assert add("docs", [{"url": urls[0]} | source], **fields) == 2
    assert {call.operation for call in stack.wire.calls} <= {"DescribeStacks", "GetItem"}


def test_a_timer_that_is_refused_leaves_the_old_schedule(stack, add, urls):
    add("docs", urls)
    before = Schedules(stack.store).all()
    stack.wire.before("CreateSchedule", error("ValidationException"), times=2)
    assert [add(name, urls[:1], "--cron", "99 6 * * ? *") for name in ("docs", "new")] == [2, 2]
    assert (Schedules(stack.store).all(), fire(stack, "docs")["counts"]["NEW"]) == (before, 3)


def test_a_firing_during_the_last_run_starts_none(stack, add, urls):
    def overlap(step, proceed):
        stack.invoke("Submit", event(stack, "docs"))
        return proceed()

    add("docs", urls)
    stack.around("Commit", overlap)
    assert (fire(stack, "docs")["outcome"], len(list(recent_runs(stack.store, "default")))) == (
        "committed",
        1,
    )


def test_a_firing_that_met_other_work_is_made_up_for(stack, add, urls):
    def collide(step, proceed):
        fire(stack, "second")
        return proceed()

    add("first", urls[:1]), add("second", urls[1:])
    stack.around("Commit", collide)
    fire(stack, "first")
    schedules = Schedules(stack.store)
    assert schedules.last_result(schedules.get("second")).outcome == "busy"
    stack.invoke("Sweep", {})
    assert stack.wait(schedules.get("second").run_id)["outcome"] == "committed"


def test_only_a_schedule_that_missed_its_own_rhythm_is_late(stack, add, urls):
    stack.sync(urls, stream="once")
    add("daily", urls)
    fire(stack, "daily")
    stack.clock.skipped_s += 47 * 3600
    assert late(stack) == 0
    stack.clock.skipped_s += 2 * 3600
    stack.sync(urls[:1])
    assert late(stack) == 1
    fire(stack, "daily")
    assert late(stack) == 0


def test_the_stacks_own_schedule_is_watched_until_it_is_taken_out(urls):
    request = {"sources": urls, "maxCostUsd": "1"}
    with deployed({"ScheduleRequest": json.dumps(request)}) as stack:
        stack.wait(
            stack.invoke(
                "Submit", json.loads(stack.template.properties("Schedule")["Target"]["Input"])
            )["runId"]
        )
        stack.clock.skipped_s += 3 * 3600
        assert late(stack) == 1
        stack.runtime("Sweep")._environ["DELTASYNC_HAS_SCHEDULE"] = "false"
        assert late(stack) == 0


@pytest.mark.parametrize("sender", ["Scheduler", "Lambda"])
def test_an_undelivered_firing_becomes_a_letter_and_is_replayed(stack, add, urls, sender):
    add("docs", urls)
    trigger = event(stack, "docs")
    call = {"FunctionName": "arn", "InvocationType": "Event", "Payload": json.dumps(trigger)}
    lost = (
        message(call, ERROR_MESSAGE="throttled")
        if sender == "Scheduler"
        else message(trigger, ErrorMessage="throttled")
    )
    assert stack.invoke("Replay", {"Records": [lost, lost]}) == {"batchItemFailures": []}
    (letter,) = find(stack.store, ["default"])
    assert (letter.as_of, letter.last_error.endswith("throttled")) == (trigger["time"], True)
    stack.clock.skipped_s += 61
    pump(stack)
    assert stack.wait(next(recent_runs(stack.store, "default")).run_id)["outcome"] == "committed"
    assert pump(stack) == 0


def crash_after(stack, worked_s):
    """Fire `docs`, whose run fetches everything and then cannot commit."""

    def dies(step, proceed):
        stack.clock.skipped_s += worked_s / 3
        raise PlatformError("Sandbox.Timedout")

    stack.around("Commit", dies, times=3)
    assert fire(stack, "docs")["outcome"] == "failed"


@pytest.mark.parametrize(
    ("worked_h", "idle_h", "taken_over"),
    [
        ([5], 19, True),
        ([5, 5], 1, True),
        ([0.1], 1, False),
        ([5, 0.1], 1, False),
        ([5], 44, False),
        ([5, 5], 20, False),
    ],
    ids=["long", "twice", "short", "soon again", "stale", "stale by inheritance"],
)
def test_a_firing_takes_over_the_work_of_a_long_and_recent_crash(
    stack, add, site, urls, worked_h, idle_h, taken_over
):
    add("docs", urls)
    for hours in worked_h:
        crash_after(stack, hours * 3600)
        stack.clock.skipped_s += idle_h * 3600
    stack.invoke("Collect", {})
    site.hits.clear()
    trigger = event(stack, "docs")
    result = stack.wait(stack.invoke("Submit", trigger)["runId"])
    assert (result["counts"], not site.hits, find(stack.store, ["default"])) == (
        {"NEW": 3},
        taken_over,
        [],
    )
    assert stack.invoke("Submit", trigger)["runId"] == result["runId"]
