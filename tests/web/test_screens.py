import shlex
import subprocess
import sys
import threading
from time import time

import pytest
from selectolax.lexbor import LexborHTMLParser

from deltasync import Client
from deltasync.cli.main import main
from deltasync.clock import Clock
from deltasync.identity.runs import new_run_id
from deltasync.log.head import read_head
from deltasync.log.lease import acquire
from deltasync.log.runs import RUN, Run
from deltasync.log.state import to_value
from deltasync.storage.ports import Write
from deltasync.web.screens import commit, find, history, overview
from tests.support.site import page


class Screen:
    def __init__(self, web, address):
        reply = web.get(address)
        self.web = web
        self.status = reply.status_code
        self.tree = LexborHTMLParser(reply.text)

    def texts(self, selector):
        return [" ".join(node.text().split()) for node in self.tree.css(selector)]

    def text(self, selector="main"):
        return " ".join(self.texts(selector))

    def follow(self, selector):
        link = self.tree.css_first(selector)
        return link and Screen(self.web, link.attributes["href"])


@pytest.fixture
def visit(web):
    return lambda address: Screen(web, address)


def listed(site, records, path="/r.json", name="list", **options):
    return {"name": name, "url": site.put(path, records), "records": {"key": ["id"], **options}}


def numbered(count):
    return [{"id": n} for n in range(count)]


def run_command(line):
    program, *words = shlex.split(line)
    assert program == "deltasync"
    return main(words)


def test_the_hint_of_an_empty_store_leads_to_a_commit(visit, site, tmp_path):
    empty = visit("/?stream=docs")
    assert str(tmp_path / "store") in empty.text("footer")
    assert "recovering" not in empty.text() and not empty.texts("#trouble")
    assert run_command(empty.text(".command").replace("URL", site.put("/a", page(A="Hi.")))) == 0
    assert "1 section of 1 page" in visit("/?stream=docs").text(".timeline")


def test_the_commands_for_a_hold_and_a_failure_put_them_right(visit, client, site):
    url = site.put("/a", page(A="Hi."))
    client.sync(listed(site, numbered(20), name="-it's; mine"), url)
    site.put("/r.json", numbered(4))
    site.put("/a", status=403)
    client.sync()
    screen = visit("/")
    held, failing = screen.texts("#trouble details")
    assert "16 of 20 records would go" in held and "Its old content is kept" in held
    assert "That includes 10; 11; 12." in held
    assert "answered with status 403" in failing and "Its old content is kept" in failing
    assert "http_403" in screen.follow("aside .list a").text()

    site.put("/a", page(A="Hi."))
    assert [run_command(line) for line in screen.texts(".command")] == [0, 0]
    assert not visit("/").texts("#trouble")


def test_failures_do_not_crowd_out_a_hold(visit, client, site):
    client.sync(listed(site, numbered(20), name="zebras"))
    client.sync(listed(site, [], name="zebras"), *(site.url(f"/{n}") for n in range(12)))
    screen = visit("/")
    assert screen.texts("#trouble summary")[0] == "held zebras"
    assert "12 sources are failing. 1 source is held." in screen.text("#trouble")
    assert len(screen.follow("#trouble > p a").texts("article")) == 13


@pytest.mark.parametrize(
    ("status", "options", "words"),
    [
        (403, {}, "The last run failed"),
        (200, {"max_cost_usd": "0.5", "base_cost_usd": "0", "cost_per_chunk_usd": "1"}, "ceiling"),
    ],
)
def test_a_run_that_went_wrong_is_on_every_first_screen(
    visit, client, site, status, options, words
):
    url = site.put("/a", page(A="One."))
    client.sync(url)
    client.sync(site.put("/a", page(A="Two."), status=status), **options)
    assert words in visit("/").text("#trouble h2")
    assert words in visit("/?stream=other").text("#trouble")
    client.sync(site.put("/a", page(A="Two.")))
    assert not visit("/?stream=other").texts("#trouble")


def test_a_killed_run_is_not_shown_as_running(visit, site, tmp_path):
    asked = threading.Event()
    killed = threading.Event()

    def hang(_):
        asked.set()
        killed.wait(60)

    site.pages["/a"] = hang
    words = ["-m", "deltasync", "sync", site.url("/a"), "--store", tmp_path / "store"]
    with subprocess.Popen([sys.executable, *words]) as process:
        try:
            assert asked.wait(60)
            assert visit("/ui/runs").texts(".tag") == ["running"]
        finally:
            process.kill()
    killed.set()
    assert visit("/ui/runs").texts(".tag") == ["stopped"]
    assert "stopped without finishing" in visit("/").text("#trouble")


def test_a_silent_run_is_not_shown_as_running(visit, client, monkeypatch):
    with client.background() as starter:
        store = starter.store
    run = Run(new_run_id("default", store.clock), store.clock.now_ms(), request="", work="")
    store.log.transact("default", [Write(RUN + run.run_id, to_value(run))])
    acquire(store, read_head(store, "default"), run)
    assert visit("/ui/runs").texts(".tag") == ["running"]
    monkeypatch.setattr(Clock, "now", lambda _: time() + 1000)
    assert visit("/ui/runs").texts(".tag") == ["stopped"]


def test_paging_shows_the_position_and_keeps_the_filter(visit, client, site):
    client.sync(listed(site, numbered(250)), site.put("/a", page(A="Hi.")))
    first = visit("/ui/commit?cursor=1&event=NEW&source=list")
    last = first.follow("[rel=next]").follow("[rel=next]")
    assert last.texts(".pager span")[0] == "Changes 201–250 of 250"
    assert "250 changes match the filter: new, source list." in last.text("#filter")
    assert len(last.texts("article")) == 50 and not last.follow("[rel=next]")
    assert last.follow("[rel=prev]").texts(".pager span")[0] == "Changes 101–200 of 250"


def test_the_parts_of_a_large_commit_have_each_page_whole_and_once(
    visit, client, site, monkeypatch
):
    monkeypatch.setattr(commit, "ROWS_PER_PART", 4)
    monkeypatch.setattr(overview, "MAX_SUMMARISED_ROWS", 4)
    client.sync(*(site.put(f"/{n}", page(A=f"a{n}", B=f"b{n}", C=f"c{n}")) for n in range(3)))
    parts = [visit(f"/ui/commit?cursor=1&part={part}") for part in range(4)]
    assert [len(part.texts(".change")) for part in parts] == [6, 3, 0, 0]
    assert [part.status for part in parts] == [200, 200, 200, 404]
    assert "Chunks 9 new" in visit("/").text(".timeline")


def test_the_list_of_pages_leads_to_each_on_its_screen(visit, client, site, monkeypatch):
    monkeypatch.setattr(commit, "CHANGES_PER_SCREEN", 3)
    client.sync(*(site.put(f"/{n}", page(A=f"a{n}", B=f"b{n}")) for n in range(3)))
    screen = visit("/ui/commit?cursor=1")
    assert screen.texts(".contents a") == ["A 2"] * 3
    last = screen.follow(".contents li:last-child a")
    assert last.text("#change-5 > p") == site.url("/2")


def test_rows_that_are_no_news_fold_into_one_line(visit, client, site):
    client.sync(listed(site, numbered(30)))
    client.sync(listed(site, numbered(30), path="/moved.json"))
    client.sync(listed(site, [{"id": n, "extra": None} for n in range(30)], path="/moved.json"))
    moved, schema = (visit(f"/ui/commit?cursor={cursor}") for cursor in (2, 3))
    assert moved.texts(".folded") == ["30 records are as before, under a new URL."]
    assert "30 chunks changed only by a field" in schema.text(".folded")
    assert not moved.texts("article") + schema.texts("article")
    assert len(visit("/").texts(".folded")) == 2
    assert len(visit("/ui/history?key=[7]").texts(".folded")) == 2


def test_a_record_is_found_and_has_its_history(visit, client, site, monkeypatch):
    monkeypatch.setattr(history, "COMMITS_PER_SCREEN", 2)
    others = [{"id": n, "name": f"Firm {n}"} for n in range(1, 300)]
    note = "It may trade in the whole of the country, and has to report on that once a {}."
    for period in ("year", "month", None):
        own = [{"id": 7000, "name": "Müller & Söhne", "note": note.format(period)}]
        client.sync(listed(site, others + own if period else others, label=["name"]))
    client.sync(listed(site, [{"id": 7000}], path="/other.json", name="other"))

    assert len(visit("/ui/find?q=7000").texts("main li")) == 2
    assert visit("/ui/find?q=nobody").text("h1") == "Nothing found for “nobody”"
    newest = visit("/ui/find?q=SOHNE+muller").follow("main li a")
    assert newest.text("h1") == "Müller & Söhne"
    assert newest.texts("article .tag") == ["removed", "updated"]
    assert newest.texts(".UPDATED dd del, .UPDATED dd ins") == ["year", "month"]
    assert all(moment.endswith("UTC") for moment in newest.texts("h2 time"))
    assert newest.follow("[rel=next]").texts("dt") == ["id", "name", "note"]


def test_a_record_with_too_many_fields_says_so(visit, client, site):
    client.sync(listed(site, [{"id": 1} | {f"f{n}": n for n in range(200)}]))
    screen = visit("/ui/commit?cursor=1")
    assert len(screen.texts("dt")) == 200 and "has 1 more field." in screen.text()
    assert run_command(screen.text(".command")) == 0


def test_a_search_that_runs_out_of_time_can_go_on(visit, client, site, monkeypatch):
    monkeypatch.setattr(find, "SEARCH_S", -1)
    client.sync(listed(site, [{"id": name} for name in ("ant", "bee", "cat")]))
    client.sync(site.put("/beetle", page(A="Hi.")))
    found = []
    screen = visit("/ui/find?q=be")
    while screen:
        found += screen.texts("main li a")
        screen = screen.follow("[rel=next]")
    assert found == ["A", "bee"]
    assert visit("/ui/find?q=cat").texts("main li a") == ["cat"]


def test_a_screen_links_to_the_feed_of_its_stream(visit, web):
    links = visit("/ui/runs?stream=docs").tree.css("link[rel=alternate], footer a")
    assert [link.attributes["href"] for link in links] == ["/feed.atom?stream=docs"] * 2
    assert "atom" in web.get("/feed.atom?stream=docs").headers["Content-Type"]


def test_an_error_keeps_the_stream_and_the_switch(visit, client, site, tmp_path):
    with Client(tmp_path / "store", stream="docs", allow_named_hosts=True) as docs:
        docs.sync(site.put("/a", page(A="Hi.")))
    client.sync(site.url("/a"))
    screen = visit("/ui/commit?stream=docs&cursor=1&event=SUPERSEDED")
    assert (screen.status, screen.text(".switch summary")) == (400, "Stream docs")
    assert screen.texts(".switch a") == ["default", "docs"]


def test_fetched_markdown_stays_inert(visit, client, site):
    text = (
        "Start.\n\nSee ![x](http://127.0.0.1/x.png), [y](javascript:alert(1)) and `<img src=x>`.\n\n"
        '| " onclick="x | b |\n| --- | --- |\n| **<script>1</script>** | a \\| b |\n\n'
        "```html\n<iframe src=x></iframe>\n```\n"
    )
    client.sync(site.put("/a.md", text))
    screen = visit("/ui/commit?cursor=1")
    assert not screen.tree.css(".text :is(a, img, script, iframe, [onclick])")
    assert screen.texts(".text :is(code, .code)") == ["<img src=x>", "<iframe src=x></iframe>"]
    assert screen.texts("td") == ["<script>1</script>", "a | b"]
