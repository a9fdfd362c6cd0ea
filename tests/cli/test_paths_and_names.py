"""Paths in place of URLs, and syncs of remembered sources."""

import json
from pathlib import Path

import pytest

from tests.support.site import page


@pytest.fixture(autouse=True)
def _docs(_own_folder):
    Path("docs").mkdir()
    Path("docs/a.md").write_text("# Pears\n\nPick them hard.\n")
    Path("docs/b.md").write_text("# Plums\n\nPick them soft.\n")


def test_every_spelling_of_a_folder_is_one_source(cli):
    for words in (["./docs"], ["docs/"], ["--site", "docs"], [Path("docs").absolute().as_uri()]):
        assert cli("sync", *words).status == 0
    assert [source["documents"] for source in cli("status").rows] == [2]
    assert cli("forget", "./docs", "--json").json["counts"] == {"REMOVED": 2}


def test_a_folder_takes_flags(cli):
    cli("sync", "docs", "--exclude", "b.*", "--base-url", "https://example.org/d")
    assert [row["sourceUrl"] for row in cli("snapshot").rows] == ["https://example.org/d/a.md"]


def test_inspect_reads_a_file(cli):
    assert cli("inspect", "docs/a.md", "--json").json["title"] == "Pears"


def test_a_path_in_a_source_file_counts_from_that_file(cli):
    Path("docs/parts.csv").write_text("id,name\n1,pump\n")
    Path("docs/sources.yaml").write_text("- url: parts.csv\n  records: {key: [id]}\n- ./a.md\n")
    assert cli("sync", "-f", "docs/sources.yaml", "--json").json["counts"] == {"NEW": 2}


def test_a_bare_sync_works_from_any_folder_and_a_name_picks_one_source(cli, monkeypatch):
    cli("sync", "docs/a.md", "--name", "a")
    cli("sync", "docs/b.md")
    Path("docs/a.md").write_text("# Pears\n\nPick them late.\n")
    Path("docs/b.md").write_text("# Plums\n\nPick them late.\n")
    monkeypatch.chdir("docs")
    for words in (["--name", "a"], []):
        assert (
            cli("sync", *words, "--store", "../.deltasync", "--json").json["counts"]["UPDATED"] == 1
        )


def test_a_folder_with_no_name_is_recalled_by_its_path(cli):
    cli("sync", "docs", "--exclude", "b.*")
    Path("docs/a.md").write_text("# Pears\n\nPick them late.\n")
    assert cli("sync", "--name", "./docs", "--json").json["counts"]["UPDATED"] == 1
    assert len(cli("snapshot").rows) == 1


def test_a_printed_body_is_read_back_with_its_types(cli, site):
    body = {"small": 1e-7, "large": 1e22, "id": "12e3", "text": "1.0e-07", "flag": "true"}
    source = {"url": site.put("/api", [{"id": 1}]), "body": body, "records": {"key": ["id"]}}
    Path("first.json").write_text(json.dumps([source]))
    cli("sync", "-f", "first.json")
    Path("again.yaml").write_text(cli("status", "--source-file").out)
    cli("sync", "-f", "again.yaml", "--store", "other")
    assert cli("status", "--store", "other").json["options"]["body"] == body


def test_status_shows_options_and_prints_a_file_that_sets_them_up_again(cli, site):
    url = site.put("/a", page(A="Apples."))
    cli("sync", url, "--name", "007", "--mask", r"é\d+: #", "--mask", "null", "--links")
    cli("sync", "docs", "--chunk-size-chars", "500")
    assert "links=true" in cli("status", "--format", "text").out
    Path("again.yaml").write_text(cli("status", "--source-file").out)
    cli("sync", "-f", "again.yaml", "--store", "other")
    options = [source["options"] for source in cli("status").rows]
    assert options == [source["options"] for source in cli("status", "--store", "other").rows]

    cli("sync", url, "--header", "Authorization: Bearer s3cr3t")
    printed = cli("status", "--source-file")
    assert printed.status == cli("sync").status != 0
    assert "${secret:NAME}" in printed.err and "s3cr3t" not in printed.out
