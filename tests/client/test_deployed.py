import json

import pytest

from deltasync import Client, InvalidRequest
from deltasync.cli.main import main
from tests.support.aws_stack import deployed
from tests.support.site import page


@pytest.fixture
def stack():
    with deployed() as deployment:
        yield deployment


def test_the_client_waits_for_a_run_and_reads_its_rows(stack, site):
    url = site.put("/p", page(A="One."))
    with Client(stack=stack.name) as client:
        with pytest.raises(InvalidRequest, match="maxCostUsd"):
            client.sync(url)
        assert client.sync(url, max_cost_usd="1").outcome == "committed"
        assert (
            [row.text for row in client.changes()]
            == [row.text for row in client.snapshot()]
            == ["One."]
        )
        assert client.forget(url).cursor == client.health().last_cursor == 2


def test_the_command_can_start_a_run_without_waiting(stack, site, capsys):
    words = ["sync", site.put("/p", page(A="One.")), "--max-cost-usd", "1", "--no-wait", "--json"]
    assert main([*words, "--stack", stack.name]) == 0
    started = json.loads(capsys.readouterr().out)
    assert (started["outcome"], stack.wait(started["runId"])["outcome"]) == ("running", "committed")
