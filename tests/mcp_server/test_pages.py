"""Finding, reading and comparing pages."""

import sys

import mcp
import pytest

from deltasync.cli.main import main
from deltasync.mirror.search import SearchIndex
from tests.mcp_server.agent import trusted
from tests.support.site import page

GUIDE = """<title>Guide</title><h1>Guide</h1><p>Welcome.</p>
<h2 id="install">Install</h2><p>{install}</p><h3 id="linux">Linux</h3><p>Use apt.</p>
{more}<h2 id="undo">Roll back</h2><p>Run the undo command.</p>"""


def guide(install="Get version 1 here.", more=""):
    return GUIDE.format(install=install, more=more)


def text_of(answer):
    return answer["untrusted"]["text"]


def all_changes(pages):
    return [change for one in pages for change in one["changes"]]


@pytest.fixture
def sync(client):
    return lambda *sources: client.sync(*sources, requests_per_second=10_000, force=True)


@pytest.fixture
def mirrored(tmp_path):
    def mirror():
        assert main(["mirror", str(tmp_path / "docs.db"), "--store", str(tmp_path)]) == 0
        return tmp_path / "docs.db"

    return mirror


def test_a_page_comes_in_its_own_order_whatever_the_logs(connect, sync, site):
    url = site.put("/guide/", guide())
    sync(url)
    sync(site.put("/guide/", guide("Get version 2 here.", "<h2>Use</h2><p>Call it.</p>")))
    answer = connect()("get_page", url=url)
    assert (answer["cursor"], answer["nextOffset"], answer["untrusted"]["title"]) == (
        2,
        None,
        "Guide",
    )
    assert text_of(answer).split("\n\n") == [
        *("# Guide", "Welcome.", "## Install", "Get version 2 here.", "### Linux", "Use apt."),
        *("## Use", "Call it.", "## Roll back", "Run the undo command."),
    ]


def test_a_section_is_found_by_its_anchor_or_heading(connect, sync, site):
    url = site.put("/guide/", guide())
    sync(url)
    agent = connect()
    install = "# Guide\n\n## Install\n\nGet version 1 here.\n\n### Linux\n\nUse apt."
    assert text_of(agent("get_page", url=f"{url}#install")) == install
    assert text_of(agent("get_page", url=url, section="install")) == install
    assert "version" not in text_of(agent("get_page", url=url, section="Install > Linux"))
    assert agent("get_page", url=f"{url}#footnote") == agent("get_page", url=url)
    assert "## Roll back" in agent("get_page", url=url, section="Roll")["untrusted"]["message"]


def test_a_page_is_found_by_another_of_its_urls(connect, sync, site):
    url = site.put("/guide/", guide())
    site.pages["/old"] = lambda _: (301, {"Location": "/guide/"}, b"")
    sync(site.url("/old"))
    agent = connect()
    for spelling in (site.url("/old"), site.url("/guide"), f"{url}?utm_source=chat"):
        assert agent("get_page", url=spelling)["untrusted"]["url"] == url
    assert agent("get_page", url=site.url("/other"))["error"] == "not_found"
    assert agent("get_page", url="guide")["error"] == "invalid_request"


def test_a_long_page_has_an_outline_and_is_all_reachable(connect, sync, site):
    sections = {f"OBEY{n}": f"OBEY `é` &lt;{n} " * 40 for n in range(30)}
    url = site.put("/OBEY", page(**sections))
    sync(url)
    agent = connect()
    parts = [agent("get_page", url=url)]
    while parts[-1]["nextOffset"]:
        parts.append(agent("get_page", url=url, offset=parts[-1]["nextOffset"]))
    whole = "".join(map(text_of, parts))
    assert len(parts) > 1 and len(whole) == parts[0]["totalChars"]
    assert all(f"# {name}\n" in whole for name in sections)
    assert parts[0]["untrusted"]["outline"].endswith("# OBEY29")
    assert "OBEY" not in str(trusted(parts))


def test_pages_are_listed_by_words_of_their_urls(connect, sync, site):
    urls = [site.put(f"/Docs/{n:02}/{'x' * 900}", page(A=f"Page {n}.")) for n in range(20)]
    sync(*urls, site.put("/blog", page(A="News.")))
    agent = connect()
    pages = agent.pages("list_pages", containing="docs xx")
    assert len(pages) > 1 and [url for one in pages for url in one["untrusted"]["urls"]] == urls
    assert agent("list_pages", next="nonsense")["error"] == "invalid_request"


def test_a_diff_since_a_cursor_or_a_time_marks_the_words(connect, sync, site):
    url = site.put("/guide", guide())
    sync(url)
    sync(site.put("/guide", guide("Get version 2 here.")))
    agent = connect()
    first, second = agent("diff")["changes"]
    assert first["sections"] == {"NEW": 4}
    assert second["untrusted"] == {
        "url": url,
        "diff": "UPDATED Guide > Install\nGet version [-1-]{+2+} here.",
    }
    for after in (1, first["committedAt"]):
        answer = agent("diff", after=after)
        assert (answer["changes"], answer["cursor"], answer["next"]) == ([second], 2, None)
    assert agent("diff", after=2)["changes"] == []
    assert agent("diff", after=3)["error"] == "cursor_gap"


def test_a_long_diff_gives_each_record_of_its_source_once(connect, sync, site):
    def listed(name, note):
        records = [{"id": f"OBEY{n}", "note": note} for n in range(60)]
        return {"name": name, "url": site.put(f"/{name}", records), "records": {"key": ["id"]}}

    for note in ("OBEY <`\u202e" * 200, "short"):
        sync(listed("OBEY", note), listed("other", note))
    agent = connect()
    pages = agent.pages("diff", source="OBEY")
    seen = [(one["cursor"], one["untrusted"]["key"]) for one in all_changes(pages)]
    assert sorted(seen) == sorted((cursor, f'["OBEY{n}"]') for cursor in (1, 2) for n in range(60))
    assert (pages[0]["cursor"], pages[-1]["cursor"]) == (0, 2)
    assert "OBEY" not in str(trusted(pages))
    history = all_changes(agent.pages("history", key="OBEY7"))
    assert [one["event"] for one in history] == ["UPDATED", "UPDATED", "NEW", "NEW"]
    assert history[0]["untrusted"]["diff"].endswith("{+short+}")


def test_history_is_newest_first_and_tells_of_a_move(connect, sync, site):
    url = site.url("/guide")
    for version in (1, 2):
        sync(site.put("/guide", guide(f"Get version {version} here.")))
    site.put("/manual", guide("Get version 2 here."))
    site.pages["/guide"] = lambda _: (301, {"Location": "/manual"}, b"")
    sync(url)
    agent = connect()
    moved, updated, arrived = agent("history", url=f"{url}#install")["changes"]
    assert [one["event"] for one in (moved, updated, arrived)] == ["MOVED", "UPDATED", "NEW"]
    assert updated["untrusted"]["diff"] == "Get version [-1-]{+2+} here."
    assert agent("history", url=url, after=arrived["committedAt"])["changes"] == [moved, updated]
    assert url in agent("history", url=site.url("/manual"))["changes"][0]["untrusted"]["diff"]
    assert agent("history", url=site.url("/other"))["error"] == "not_found"
    assert agent("history")["error"] == "invalid_request"


def test_history_has_whole_what_a_diff_clips(connect, sync, site):
    url = site.url("/p")
    for word in ("ash", "elm", "oak"):
        sync(site.put("/p", page(**{f"S{n}": f"{word}{n} " * 150 for n in range(12)})))
    agent = connect()
    assert agent("diff", after=2)["changes"][0]["clipped"] == ["diff"]
    pages = agent.pages("history", url=url, after=1)
    changes = all_changes(pages)
    assert len(pages) > 2 and not any("clipped" in one for one in changes)
    assert [(one["cursor"], one["untrusted"]["section"].rpartition("S")[2]) for one in changes] == [
        (cursor, str(n)) for cursor in (3, 2) for n in range(12)
    ]


def test_search_over_stdio_leads_to_the_section(connect, sync, site, mirrored, tmp_path):
    url = site.put("/guide", guide())
    sync(url)
    words = ["-m", "deltasync", "mcp", "--store", str(tmp_path), "--index", str(mirrored())]
    sync(site.put("/guide", guide("Get version 2 here.")))
    agent = connect(mcp.StdioServerParameters(command=sys.executable, args=words))
    answer = agent("search", query="how do I roll back")
    hit = answer["hits"][0]
    assert (hit["cursor"], answer["head"], hit["untrusted"]["url"]) == (1, 2, f"{url}#undo")
    assert text_of(agent("get_page", url=hit["untrusted"]["url"])).endswith(text_of(hit))
    assert agent("search", query="roll back", source="other")["hits"] == []
    assert "search" not in connect().tools()


def test_hits_share_an_answer_and_a_section_comes_whole(connect, sync, site, mirrored):
    paragraphs = "".join(f"<p>OBEY {f'word{n} ' * 100}</p>" for n in range(6))
    sync(*(site.put(f"/OBEY{n}", f"<h1>OBEY{n}</h1>{paragraphs}") for n in range(20)))
    agent = connect(index=SearchIndex(mirrored()))
    many = agent("search", query="obey", limit=12, section=True)
    assert len(many["hits"]) == 12 and "OBEY" not in str(trusted(many))
    (hit,) = agent("search", query="word5", limit=1, section=True)["hits"]
    assert "clipped" not in hit and "word0" in text_of(hit)


@pytest.mark.parametrize("command", ["mcp", "serve"])
@pytest.mark.parametrize("other_commits", [0, 1])
def test_the_mirror_of_another_stream_stops_the_command(
    sync, site, mirrored, tmp_path, capsys, command, other_commits
):
    sync(site.put("/guide", guide()))
    index = str(mirrored())
    store = ["--store", str(tmp_path), "--stream", "other"]
    if other_commits:
        assert main(["sync", site.put("/news", "<p>News.</p>"), *store]) == 0
    assert main([command, *store, "--index", index]) == 2
    assert "cursor 1 of another stream" in capsys.readouterr().err


def test_a_mirror_that_is_rebuilt_from_another_stream_is_no_longer_searched(
    connect, client, sync, site, mirrored, tmp_path
):
    sync(site.put("/guide", guide()))
    index = mirrored()
    agent = connect(index=SearchIndex(index, client=client))
    assert agent("search", query="roll back")["hits"]
    store = ["--store", str(tmp_path), "--stream", "other"]
    assert main(["sync", site.put("/news", "<p>Roll back.</p>"), *store]) == 0
    assert main(["mirror", str(index), "--rebuild", *store]) == 0
    answer = agent("search", query="roll back")
    assert "of another stream" in answer["untrusted"]["message"]
    assert "the operator must" in answer["todo"]


@pytest.mark.parametrize("flags", [("--index", "missing.db"), ("--table", "docs")])
def test_an_index_that_cannot_be_searched_stops_the_command(tmp_path, capsys, flags):
    assert main(["mcp", "--store", str(tmp_path), *flags]) != 0
    assert "mirror" in capsys.readouterr().err
