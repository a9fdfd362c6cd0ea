"""Asking what was known when, from where, and taking it to a spreadsheet."""

import json
from pathlib import Path

import pytest

from tests.support.records import keyed
from tests.support.site import page


@pytest.fixture
def sync_records(cli, site):
    def sync(*records):
        source = keyed(site.put("/r.json", json.dumps(records)), "firms")
        Path("s.json").write_text(json.dumps([source]))
        assert cli("sync", "-f", "s.json").status == 0

    return sync


@pytest.mark.parametrize("command", ["changes", "snapshot"])
def test_an_unknown_source_is_an_error_and_a_forgotten_one_is_not(cli, sync_records, command):
    assert "none at all" in cli(command, "--source", "firms").err
    sync_records({"id": 1})
    cli("forget", "firms")
    typo = cli(command, "--source", "Frims")
    assert (typo.status, typo.out, "the nearest is 'firms'" in typo.err) == (2, "", True)
    assert cli(command, "--source", "firms").status == 0


def test_status_can_fail_a_cron_job(cli, site):
    assert cli("status", "--troubled", "--check").status == 2
    cli("sync", site.put("/p", page(A="One.")))
    assert cli("status", "--troubled", "--check").status == 0
    cli("sync", site.url("/missing"))
    flags = (["--troubled"], ["--check"], ["--troubled", "--check"])
    assert [cli("status", *given).status for given in flags] == [0, 3, 3]


def test_a_cost_is_shown_only_for_a_run_with_prices_or_a_ceiling(cli, site):
    url = site.put("/p", page(A="One."))
    assert "$" not in cli("sync", url).out + cli("runs", "--format", "text").out
    assert cli("sync", url, "--json").json["costUsd"] == "0.01"
    assert "Cost $0.01." in cli("sync", url, "--max-cost-usd", "1").out
    assert "Cost $2." in cli("sync", url, "--base-cost-usd", "2").out
    assert "$" not in cli("forget", url).out
