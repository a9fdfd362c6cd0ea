"""The cap outlasts a server. Each `connect` is a new server on the same store."""

import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from subprocess import PIPE, Popen

from deltasync.cli.main import main
from deltasync.mcp_server.spending import Spending
from deltasync.storage.local.store import open_local
from tests.support.aws_stack import deployed
from tests.support.site import page

PRICES = {"base_cost_usd": "0", "cost_per_chunk_usd": "1"}


def test_a_restart_keeps_what_was_spent_and_a_repeat_stays_free(connect, site):
    url = site.put("/a", page(A="One.", B="Two."))
    request = {"sources": [url], "maxCostUsd": "3", "idempotencyKey": "k"}
    first = connect(max_total_usd="3", **PRICES)("sync", **request)
    restarted = connect(max_total_usd="3", **PRICES)
    assert restarted("health")["budgetLeftUsd"] == "1"
    assert restarted("sync", **request) == first
    assert restarted("sync", sources=[url], maxCostUsd="2")["error"] == "refused"
    assert connect(max_total_usd="5")("health")["budgetLeftUsd"] == "3"


def test_a_cap_below_what_was_spent_leaves_nothing_and_still_allows_forget(connect, site):
    url = site.put("/a", page(A="One.", B="Two."))
    connect(max_total_usd="3", **PRICES)("sync", sources=[url], maxCostUsd="3")
    answer = connect(max_total_usd="1", allow=["forget"])("forget", sources=[url])
    assert (answer["outcome"], answer["budgetLeftUsd"]) == ("committed", "0")


def test_the_run_of_a_killed_server_is_free_and_can_be_tried_again(connect, site, tmp_path):
    asked, release = threading.Event(), threading.Event()

    def slow(_):
        asked.set()
        release.wait(60)
        return 200, {"Content-Type": "text/html"}, b"<p>Late.</p>"

    site.pages["/slow"] = slow
    request = {"sources": [site.url("/slow")], "maxCostUsd": "4", "idempotencyKey": "k"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    messages = [
        ("initialize", hello | {"clientInfo": {"name": "test", "version": "1"}}),
        ("tools/call", {"name": "sync", "arguments": request | {"waitSecs": 0}}),
    ]
    command = [sys.executable, "-m", "deltasync", "mcp", "--store", tmp_path, "--max-total-usd=4"]
    environment = os.environ | {"DELTASYNC_ALLOW_PRIVATE": "127.0.0.1"}
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=environment) as server:
        for number, (method, params) in enumerate(messages):
            message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            reply = json.loads(server.stdout.readline())["result"]
        run_id = json.loads(reply["content"][0]["text"])["runId"]
        assert asked.wait(60)
        agent = connect(max_total_usd="4")
        assert agent("health")["budgetLeftUsd"] == "0"
        server.kill()
    release.set()
    assert agent("health")["budgetLeftUsd"] == "4"
    assert agent("run_status", runId=run_id)["outcome"] == "failed"
    assert agent("run_status", runId="../log.sqlite")["error"] == "not_found"
    assert agent("sync", **request)["outcome"] == "committed"


def test_servers_side_by_side_share_the_cap_and_refund_once(tmp_path):
    def on_a_server(act):
        with open_local(tmp_path) as store:
            return act(Spending(store, "default"))

    cap_usd = Decimal(3)
    with ThreadPoolExecutor(8) as pool:
        reserving = [lambda spending: spending.reserve(Decimal(1), cap_usd)] * 8
        assert sum(pool.map(on_a_server, reserving)) == 3
        on_a_server(lambda spending: spending.open_run("run", Decimal(1), None))
        closing = [lambda spending: spending.close_run("run", Decimal("0.25"))] * 8
        list(pool.map(on_a_server, closing))
    assert on_a_server(lambda spending: spending.left_usd(cap_usd)) == Decimal("0.75")


def test_a_stacks_account_is_kept_in_the_home_folder(site, tmp_path, monkeypatch, connect):
    answers = []
    request = {"sources": [site.put("/a", page(A="One."))], "maxCostUsd": "1"}
    calls = [("sync", request), ("health", {})]

    def serve(server):
        tool, arguments = calls.pop(0)
        agent = connect(server)
        answers.append(agent(tool, **arguments))
        assert "One." in agent("get_page", url=site.url("/a"))["untrusted"]["text"]

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("deltasync.mcp_server.server.serve_stdio", serve)
    with deployed() as stack:
        stack.wire.calls.clear()
        for _ in range(2):
            assert main(["mcp", "--stack", stack.name, "--max-total-usd", "1"]) == 0
        assert stack.refused_to(["ReaderPolicy", "WriterPolicy"]) == set()
    assert [answer["budgetLeftUsd"] for answer in answers] == ["0.9895"] * 2
