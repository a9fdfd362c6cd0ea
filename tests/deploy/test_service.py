"""The built stack at work: its packaging, its wiring and its roles."""

import json

from tests.deploy.emulator import ARCHITECTURE, until
from tests.support.site import page

MAX_UNZIPPED_BYTES = 250 * 2**20


def request(stream, url):
    return {"stream": stream, "sources": [url], "maxCostUsd": "1", "requestsPerSecond": 100}


def synced(stack, body):
    accepted = stack.http(stack.writer, "POST", "/sync", body)
    assert accepted.status_code == 202, accepted.text

    def ended():
        result = stack.http(stack.reader, "GET", f"/runs/{accepted.json()['runId']}").json()
        return result["outcome"] != "running" and result

    return until(ended, "the run to end")


def texts(stack, stream):
    rows = stack.cli(stack.reader, "snapshot", "--stream", stream).splitlines()
    return [json.loads(row)["text"] for row in rows]


def cursor(stack, stream):
    return stack.http(None, "GET", f"/health?stream={stream}").json()["last_cursor"]


def test_a_signed_sync_shows_in_health_and_can_be_read_back(stack, site):
    assert cursor(stack, "api") == 0
    assert synced(stack, request("api", site.put("/a", page(Use="Call it."))))["counts"] == {
        "NEW": 1
    }
    assert cursor(stack, "api") == 1
    assert (
        "Call it."
        in stack.http(stack.reader, "POST", "/reconcile", {"stream": "api", "fromCursor": 1}).text
    )


def test_a_reader_cannot_start_a_run(stack, site):
    """This also shows that the emulator holds callers to their policies."""
    assert "lambda:InvokeFunction" in stack.cli(
        stack.reader, "sync", site.url(), "--max-cost-usd", "1", status=1
    )


def test_a_commit_is_announced(stack, site):
    sqs, events = stack.emulator.client("sqs"), stack.emulator.client("events")
    url = sqs.create_queue(QueueName="listener")["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"][
        "QueueArn"
    ]
    grant = {
        "Effect": "Allow",
        "Principal": {"Service": "events.amazonaws.com"},
        "Action": "sqs:SendMessage",
    }
    sqs.set_queue_attributes(
        QueueUrl=url, Attributes={"Policy": json.dumps({"Statement": [grant | {"Resource": arn}]})}
    )
    events.put_rule(
        Name="listener",
        EventPattern=json.dumps({"source": ["deltasync"], "detail": {"stream": ["news"]}}),
    )
    events.put_targets(Rule="listener", Targets=[{"Id": "listener", "Arn": arn}])

    result = synced(stack, request("news", site.put("/a", page(News="Some."))))
    (message,) = until(
        lambda: sqs.receive_message(QueueUrl=url).get("Messages"), "the announcement", 60
    )
    detail = json.loads(message["Body"])["detail"]
    assert (detail["cursor"], detail["runId"], detail["manifestId"]) == (
        1,
        result["runId"],
        result["manifestId"],
    )


def leave_letter(stack, site, stream):
    assert synced(stack, request(stream, site.put(f"/{stream}", status=503)))["outcome"] == "failed"
    assert len(letters(stack, stream)) == 1
    site.put(f"/{stream}", page(Back="Up again."))


def letters(stack, stream):
    return stack.http(stack.reader, "GET", f"/dlq?stream={stream}").json()["letters"]


def test_a_schedule_fires_and_dead_letters_are_replayed(stack, site, tmp_path):
    """One test, since the schedule and the queue's replay each wait a minute."""
    (file := tmp_path / "timed.json").write_text(
        json.dumps(request("timed", site.put("/t", page(Time="Tick."))))
    )
    stack.cli(stack.operator, "schedule", "add", "timed", "-f", file, "--every", "1m")
    leave_letter(stack, site, "by-itself")

    leave_letter(stack, site, "by-hand")
    assert "1 resolved" in stack.cli(
        stack.operator, "dlq", "replay", "--stream", "by-hand", "--max-cost-usd", "1"
    )
    assert (texts(stack, "by-hand"), letters(stack, "by-hand")) == (["Up again."], [])

    until(lambda: cursor(stack, "timed"), "the schedule to fire")
    assert json.loads(stack.cli(stack.reader, "schedule", "list", "--stream", "timed", "--json"))[
        "runId"
    ]
    stack.cli(stack.operator, "schedule", "remove", "timed")
    assert texts(stack, "timed") == ["Tick."]

    until(lambda: not letters(stack, "by-itself"), "the replay function")
    assert texts(stack, "by-itself") == ["Up again."]


def test_the_upkeep_functions_run_under_their_roles(stack):
    functions = stack.emulator.client("lambda")
    names = [function["FunctionName"] for function in functions.list_functions()["Functions"]]
    for logical, metric in (
        ("SweepFunction", "SchedulesLate"),
        ("CollectFunction", "ObjectsCollected"),
    ):
        (name,) = (name for name in names if logical in name)
        answer = json.load(functions.invoke(FunctionName=name, Payload="{}")["Payload"])
        assert metric in answer and not answer.get("BackgroundErrors"), answer


def test_the_layer_builds_for_the_other_architecture_within_lambdas_size(emulator):
    other, elf_machine = ("arm64", 183) if ARCHITECTURE == "x86_64" else ("x86_64", 62)
    files = [path for path in (emulator.build(other) / "CoreLayer").rglob("*") if path.is_file()]
    assert {path.read_bytes()[18] for path in files if path.suffix == ".so"} == {elf_machine}
    assert sum(path.stat().st_size for path in files) < MAX_UNZIPPED_BYTES * 0.8
