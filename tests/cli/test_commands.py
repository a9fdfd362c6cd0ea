import json
import re
from pathlib import Path

import pytest

from deltasync.cli.commands import COMMANDS
from deltasync.cli.rows import describe_changes
from deltasync.model.row import Row
from tests.support.site import page

FAST = ("--requests-per-second", "1000")
COLOUR = re.compile(r"\x1b\[\d+m")


def test_sync_sums_up_for_people_and_its_hint_works(cli, site):
    first = cli(
        "sync", site.put("/p", page(A="One.", B="Two.")), "--stream", "docs", "--store", "here"
    )
    assert (first.status, first.err) == (0, "")
    assert "Committed cursor 1: 2 new.\n" in first.out
    hint = first.out.partition("To see the changes: deltasync ")[2].split()
    assert [row["text"] for row in cli(*hint).rows] == ["One.", "Two."]
    again = cli("--store", "here", "sync", "--stream", "docs", site.url("/p"))
    assert again.out == "Nothing to commit, still at cursor 1: 2 unchanged.\n"


def test_a_site_says_how_its_pages_were_found(cli, site):
    site.put("/docs/", page(Home='Read <a href="a">this</a> and not <a href="b">that</a>.'))
    site.put("/docs/a", page(A="One."))
    site.put("/docs/b", page(B="Two."))
    done = cli("sync", "--site", site.url("/docs/"), "--exclude", "*/b", "--name", "docs", *FAST)
    assert "Found 2 pages of docs by crawl." in done.out


def test_confirm_secs_says_how_long_a_collapse_is_held(cli, site):
    url = site.put("/p", page(A="Many words. " * 60))
    cli("sync", url)
    site.put("/p", page(A="Closed."))
    assert [cli("sync", url).status for _ in range(2)] == [3, 3]
    assert "1 updated" in cli("sync", url, "--confirm-secs", "0").out


def test_flags_add_to_a_file_and_override_it(cli, site):
    listed, named = site.put("/a", page(A="One.")), site.put("/b", "<p id=x>Two.</p><p>Three.</p>")
    Path("s.yaml").write_text(f"stream: mine\nmax_cost_usd: 0.01\nsources: [{listed}]\n")
    over = cli("sync", "-f", "s.yaml")
    assert (over.status, "need at least $0.0105" in over.out) == (1, True)
    done = cli(
        "sync", "--max-cost-usd", "1", named, "-f", "s.yaml", "--select", "#x", "--json", *FAST
    )
    assert (done.status, done.json["stream"]) == (0, "mine")
    assert sorted(row["text"] for row in cli("snapshot", "--stream", "mine").rows) == [
        "One.",
        "Two.",
    ]


def test_a_dry_run_says_so_and_commits_nothing(cli, site):
    assert (
        "Dry run, nothing committed: 1 new."
        in cli("sync", site.put("/p", page(A="One.")), "--dry-run").out
    )
    assert cli("health").json["last_cursor"] == 0


def test_failures_set_the_exit_status_and_a_long_list_is_cut(cli, site):
    bad = [site.put(f"/{n}", "No.", status=403) for n in range(12)]
    assert cli("sync", bad[0]).status == 1
    done = cli("sync", site.put("/good", page(A="One.")), *bad, *FAST)
    assert (done.status, done.out.count("(http_403)")) == (3, 10)
    assert "and 2 more failure(s)" in done.out


def test_a_secret_comes_from_the_environment(cli, site, monkeypatch):
    monkeypatch.setenv("DELTASYNC_SECRET_WIKI", "open-sesame")
    monkeypatch.setenv("DELTASYNC_SECRET_WIKI_HOSTS", "127.0.0.1")
    site.pages["/p"] = lambda asked: (
        200 if asked.headers["X-Key"] == "open-sesame" else 403,
        {},
        b"<p>Inside.</p>",
    )
    assert (
        cli("sync", site.url("/p"), "--header", "X-Key: ${secret:WIKI}", "--json").json["counts"][
            "NEW"
        ]
        == 1
    )


def test_forget_takes_a_name_or_a_url(cli, site):
    cli("sync", site.put("/a", page(A="One.")), "--name", "first")
    cli("sync", site.put("/b", page(B="Two.")))
    assert "no source named 'frist'" in cli("forget", "frist").err
    assert "2 removed" in cli("forget", "first", site.url("/b")).out
    assert (cli("snapshot").rows, len(cli("snapshot", "--at", 2).rows)) == ([], 2)


def test_a_terminal_gets_a_diff_and_a_progress_bar(cli, site):
    long = " ".join(f"word{n}" for n in range(100))
    cli(
        "sync",
        site.put(
            "/p", page(Care=f"{long} Dust it weekly.", Old="Same text here.", Gone="Farewell.")
        ),
    )
    site.put("/p", page(Care=f"{long} Dust it daily.", New="Same text here."))
    assert "Checking" in cli("sync", site.url("/p"), terminal=True).err
    shown = cli("changes", "--after", 1, terminal=True).out
    plain = COLOUR.sub("", shown)
    assert plain != shown and plain == cli("changes", "--after", 1, "--format", "text").out
    assert "word99 Dust it [-weekly-]{+daily+}." in plain and "word5 " not in plain
    assert f"MOVED New  {site.url('/p')}\n    from Old" in plain
    assert f"REMOVED Gone  {site.url('/p')}\n    Farewell." in plain


def test_a_record_shows_its_changed_fields():
    ids = dict.fromkeys(
        ("manifestId", "runId", "source", "chunkId", "sourceUrl", "contentHash"), "x"
    )
    changes = [
        {"path": "flag", "before": "PA", "after": ["LR"]},
        {"path": "owner", "before": None, "after": None, "missing": "before"},
    ]
    row = Row(
        **ids,
        cursor=2,
        seq=0,
        sectionPath='["7"]',
        event="STATUS_CHANGE",
        deleted=False,
        changes=changes,
    )
    assert list(describe_changes([row], None))[1].splitlines() == [
        'STATUS_CHANGE ["7"]  x',
        '    flag: "PA" -> ["LR"]',
        "    owner: (absent) -> null",
    ]


def test_control_and_direction_characters_are_shown_and_not_obeyed(cli):
    text = "a\x1b[2J b\x9b c\u202e d\r e\u2028 f\x7f"
    ids = dict.fromkeys(
        ("manifestId", "runId", "source", "chunkId", "sourceUrl", "sectionPath", "contentHash"),
        text,
    )
    row = Row(**ids, cursor=1, seq=0, event="NEW", deleted=False, text=text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("deltasync.client.client.Client.changes", lambda *_: [row])
        shown, piped = cli("changes", terminal=True), cli("changes")
    assert piped.json["text"] == text
    for printed in (shown.out, piped.out, cli("health", text).err, cli("invoke", text).err):
        assert COLOUR.sub("", printed).replace("\n", "").isprintable() and r"c\u202e" in printed


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "usage"),
        (("snyc",), "invalid choice"),
        (("sync",), "give a URL"),
        (("sync", "example.org"), "starting with http"),
        (("sync", "http://127.0.0.1/", "--dry"), "unrecognized"),
        (("sync", "http://127.0.0.1/", "--max-cost-usd", "1,50"), "maxCostUsd"),
        (("sync", "http://127.0.0.1/", "--max-pages", "3"), "--max-pages needs --site"),
        (("sync", "http://127.0.0.1/", "--header", "token"), "needs a colon"),
        (("sync", "http://127.0.0.1/", "--name", "\udcff"), "name"),
        (("sync", "http://127.0.0.1/", "--stack", "prod"), "--max-cost-usd"),
        (("sync", "forget.json"), "put -f before it"),
        (("sync", "-f", "forget.json"), "deltasync invoke"),
        (("sync", "-f", "forget.json", "-f", "other.json"), "once"),
        (("sync", "-f", "missing.yaml"), "cannot read missing.yaml"),
        (("changes", "--after", "-1"), "after"),
        (("changes", "--after", "7"), "ahead of the head"),
        (("snapshot", "--at", "last"), "write a date as"),
        (("health", "--stream", "a/b"), "stream"),
        (("health", "--store", "forget.json"), "is a file"),
        (("health", "--store", ""), "`store` is empty"),
        (("health", "--store", "a", "--stack", "b"), "not both"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(cli, words, cause):
    Path("forget.json").write_text('{"op": "forget", "sources": ["a"]}')
    done = cli(*words)
    assert (done.status, done.out) == (2, "") and cause in done.err
    assert [path.name for path in Path().iterdir()] == ["forget.json"]


def test_invoke_answers_in_json_whatever_goes_wrong(cli, site):
    def invoke(**request):
        Path("request.json").write_text(json.dumps(request))
        return cli("invoke", "request.json")

    over = invoke(sources=[site.put("/p", page(A="One."))], maxCostUsd=0.01)
    assert (over.status, over.json["outcome"]) == (1, "budget_exceeded")
    assert invoke(op="status", runId=over.json["runId"]).json == over.json
    unknown = invoke(op="status", runId="run-1")
    assert (unknown.status, unknown.json["error"]) == (1, "not_found")
    Path(".deltasync/log.sqlite").write_bytes(b"not a database" * 500)
    broken = invoke(op="health")
    assert (broken.status, broken.json["error"]) == (1, "store_damaged") and "backup" in broken.err


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_names_every_option(cli, command):
    manual = (Path(__file__).parents[2] / "docs/reference/cli.md").read_text(encoding="utf-8")
    options = set(
        re.findall(r"--[a-z-]+\b", cli(command, "--help").out.partition("\noptions:")[2])
    ) - {"--help"}
    assert f"deltasync {command}" in manual
    assert {option for option in options if option not in manual} == set()


def test_mcp_on_a_terminal_says_what_it_waits_for(cli, monkeypatch):
    monkeypatch.setattr("deltasync.mcp_server.server.serve_stdio", lambda _: None)
    assert cli("mcp") == (0, "", "")
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    done = cli("mcp")
    assert (done.out, "MCP client" in done.err) == ("", True)
