"""Runs in which nothing breaks."""

import json
import time
from contextlib import ExitStack
from decimal import Decimal

import pytest

from deltasync.log.read.reader import Reader
from deltasync.sync.env import Sizes
from tests.support.aws import queued
from tests.support.aws_stack import deployed
from tests.support.site import Site, page


def test_first_sync_then_no_change_then_a_change(stack, site, urls):
    first = stack.sync(urls)
    assert (first["outcome"], first["cursor"], first["epoch"], first["counts"]["NEW"]) == (
        "committed",
        1,
        1,
        3,
    )
    execution = stack.execution(first["runId"])
    assert (execution["status"], json.loads(execution["input"])) == (
        "SUCCEEDED",
        {"runId": first["runId"]},
    )

    site.hits.clear()
    second = stack.sync(urls)
    assert (second["outcome"], second["cursor"]) == ("unchanged", 1)
    assert sorted(hit for hit in site.hits if hit[0] != "/robots.txt") == [("/a", 304), ("/b", 304)]

    site.put("/a", page(Install="Run make twice.", Use="Call it."))
    assert stack.sync(urls)["cursor"] == 2
    rows = stack.http("POST", "/reconcile", {"fromCursor": 2})[1]["rows"]
    assert {(row["event"], row["text"]) for row in rows} == {
        ("UPDATED", "Run make twice."),
        ("SUPERSEDED", None),
    }
    health = stack.http("GET", "/health")[1]
    assert (health["status"], health["last_cursor"]) == ("ok", 2)
    assert queued() == []


def test_states_pass_neither_content_nor_urls(stack, urls):
    history = json.dumps(stack.history(stack.sync(urls)["runId"]), default=str)
    assert "LambdaFunctionSucceeded" in history
    assert "Run make" not in history
    assert "127.0.0.1" not in history


def test_forget_removes_a_source(stack, urls):
    stack.sync(urls)
    assert stack.sync(urls[:1], op="forget")["counts"]["REMOVED"] == 2
    assert [row.text for row in Reader(stack.store, "default").snapshot()] == ["A sentinel."]


def test_records_go_to_the_large_function(stack, site):
    source = {"url": site.put("/r.json", [{"id": 1}, {"id": 2}]), "records": {"key": ["id"]}}
    stack.sync([source])
    assert stack.calls_of("StageLarge")
    assert not stack.calls_of("Stage")


def test_a_second_run_is_busy_and_leaves_the_first_alone(stack, urls):
    rivals = []

    def with_a_rival(event, proceed):
        rivals.append(stack.sync(urls))
        return proceed()

    stack.around("Plan", with_a_rival)
    assert stack.sync(urls)["outcome"] == "committed"
    assert [rival["outcome"] for rival in rivals] == ["busy"]
    assert stack.execution(rivals[0]["runId"])["status"] == "SUCCEEDED"


def test_an_exhausted_url_reaches_the_queue(stack, site, urls):
    broken = site.put("/c", "down", status=503)
    result = stack.sync([*urls, broken])
    assert (result["outcome"], [failure["reason"] for failure in result["failures"]]) == (
        "committed",
        ["http_503"],
    )
    assert [json.loads(body)["url"] for body in queued()] == [broken]


@pytest.mark.parametrize(
    ("mode", "outcome", "rows"), [("abort", "budget_exceeded", 0), ("commit", "committed", 6)]
)
def test_the_ceiling_holds_across_parallel_batches(mode, outcome, rows):
    """Each batch has 3 chunks and fits the ceiling of 7 alone. The three together do not."""
    with ExitStack() as exits, deployed(sizes=Sizes(first_batch_pages=1, batch_pages=1)) as stack:
        sites = [exits.enter_context(Site()) for _ in range(3)]
        urls = [
            site.put("/", page(A=f"a{n}", B=f"b{n}", C=f"c{n}")) for n, site in enumerate(sites)
        ]
        result = stack.sync(
            urls, maxCostUsd="7", baseCostUsd="0", costPerChunkUsd="1", onBudget=mode
        )
        assert len(stack.calls_of("Plan")[0].answer["batches"]) == 3
        assert (result["outcome"], Decimal(result["costUsd"])) == (outcome, rows)
        assert len(list(Reader(stack.store, "default").changes(0))) == rows
        assert result["neededUsd"] == "9" if mode == "abort" else result["held"]


def test_metrics_carry_run_id_and_epoch(stack, urls, capsys):
    run_id = stack.sync(urls)["runId"]
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines() if '"_aws"' in line]
    assert [
        (line["run_id"], line["epoch"], line["RunsCommitted"], line["Rows"]) for line in lines
    ] == [(run_id, 1, [1], [3])]
    assert all(
        record.event["epoch"] == 1
        for name in ("Plan", "Stage", "Commit")
        for record in stack.calls_of(name)
    )


def test_the_threads_of_a_batch_share_one_read_of_the_state(stack, site):
    urls = [site.put(f"/{number}", page(Text=f"Page {number}.")) for number in range(40)]
    stack.sync(urls)
    stack.wire.calls.clear()
    stack.wire.before(
        "GetObject",
        lambda call: time.sleep(0.05),
        times=99,
        when=lambda call: "/state/" in call.path,
    )
    assert stack.sync(urls)["outcome"] == "unchanged"
    reads = [
        call.path
        for call in stack.requests()
        if call.caller == "StageFunction" and "/state/" in call.path
    ]
    assert 0 < len(reads) == len(set(reads))


def test_a_stack_remembers_its_sources_and_refuses_files(stack, site, urls, tmp_path):
    stack.sync([{"name": "docs", "url": urls[1], "mask": ["Old "]}])
    site.put("/b", page(About="Old watchman."))
    status, started = stack.http("POST", "/sync", {"maxCostUsd": "1"})
    assert status == 202 and stack.wait(started["runId"])["counts"]["UPDATED"] == 1
    assert stack.sync([{"name": "docs"}])["outcome"] == "unchanged"
    assert [row["text"] for row in stack.http("GET", "/snapshot")[1]["rows"]] == ["watchman."]

    status, refusal = stack.http("POST", "/sync", {"sources": [tmp_path.as_uri()], "maxCostUsd": 1})
    assert status == 400 and "local file or folder" in refusal["message"]
