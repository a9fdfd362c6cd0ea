"""status, runs, gc and verify."""

from tests.support.site import page


def test_status_shows_each_sources_last_check_change_and_error(cli, site):
    a, b = site.put("/a", page(A="One.")), site.put("/b", page(B="Two."))
    cli("sync", a, b)
    site.put("/a", page(A="Three."))
    site.put("/b", status=403)
    cli("sync", a, b)
    cli("sync", a)
    first, second = cli("status").rows
    assert (first["name"], first["lastChangeCursor"], first["lastError"], first["documents"]) == (
        a,
        2,
        None,
        1,
    )
    assert (second["lastChangeCursor"], second["lastError"]["reason"], second["failing"]) == (
        1,
        "http_403",
        True,
    )
    assert first["lastCheck"] > second["lastCheck"] > second["lastChange"]
    assert cli("status", "--troubled").rows == [second]
    assert "failing  http_403 at 2" in cli("status", terminal=True).out
    site.put("/b", page(B="Two."))
    cli("sync", b), cli("forget", a)
    assert [(row["failing"], row["lastError"]["reason"]) for row in cli("status").rows] == [
        (False, "http_403")
    ]


def test_runs_lists_the_newest_first_and_shows_one_whole(cli, site):
    cli("sync", site.put("/a", page(A="One.")))
    cli("sync", *(site.url(f"/{n}") for n in range(105)), "--requests-per-second", 9999)
    runs = cli("runs").rows
    assert [run["outcome"] for run in runs] == ["failed", "committed"]
    assert cli("runs", "--limit", 1).rows == runs[:1]
    assert (len(runs[0]["failures"]), len(cli("runs", runs[0]["runId"]).json["failures"])) == (
        100,
        105,
    )
    assert "committed" in cli("runs", terminal=True).out
    assert cli("runs", "nonsense").status == 1


def test_gc_reports_and_then_deletes(cli, site):
    for text in ("One.", "Two."):
        cli("sync", site.put("/a", page(A=text)))
    would = cli("gc", "--dry-run", "--json").json
    assert would["objects"] > 0 and cli("gc", "--json").json == would | {"dryRun": False}
    assert cli("gc").out == "default: deleted 0 object(s) of 0 bytes\n"
    assert len(cli("changes").rows) == 3


def test_forget_names_what_the_stream_never_had(cli, site):
    cli("sync", site.put("/a", page(A="One.")), "--name", "docs")
    done = cli("forget", "docs", "dogs", "--json")
    assert done.json["counts"] == {"REMOVED": 1} and "'dogs'" in done.json["message"]


def test_verify_names_a_damaged_file(cli, site, tmp_path):
    cli("sync", site.put("/a", page(A="One.")))
    assert cli("verify") == (0, "The stream default is valid: 1 commit(s), 1 row(s), 1 live.\n", "")
    victim = next(tmp_path.glob(".deltasync/streams/default/log/*/*"))
    victim.write_bytes(b"")
    done = cli("verify", "--json")
    assert done.status == 1 and victim.name in done.json["damage"][0]
