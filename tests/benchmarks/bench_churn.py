"""How many characters must be embedded again when a real site moves from one release to the next."""

import json

from tests.benchmarks.bench import DELTASYNC, HTML_SETS, Table, pages_of
from tests.benchmarks.measure import measure
from tests.benchmarks.server import Server


def run(bench):
    table = Table(
        "Characters embedded again, v1 to v2",
        ["set", "deltasync", "LangChain", "with a cache", "with a cache and the site's selectors"],
    )
    for name in HTML_SETS:
        folder = bench.data_set(name)
        notes = dict(
            line.split(": ", 1) for line in (folder / "SOURCE.txt").read_text().splitlines()
        )
        with Server(folder) as server:
            plain = _peer(bench, server, folder)
            tuned = _peer(
                bench, server, folder, select=notes["main selector"], drop=notes["drop selector"]
            )
            ours = _ours(bench, server, folder)
        table.rows.append(
            [name, ours, plain["chars"], plain["uncached_chars"], tuned["uncached_chars"]]
        )
    yield table


def _peer(bench, server, folder, **selectors):
    lists = [
        server.urls(f"{release}/{page}" for page in pages_of(folder / release))
        for release in ("v1", "v2")
    ]
    return bench.peer("langchain_sync.py", bench.json_file({"url_lists": lists, **selectors})).json[
        1
    ]


def _ours(bench, server, folder):
    """Each new text counts once, with its heading, since the peer's text holds its headings too."""
    store, pages = bench.new_folder(), set()
    for release in ("v1", "v2"):
        server.put(folder / release)
        pages.update(pages_of(folder / release))
        bench.sync(store, server.urls(sorted(pages)))
    rows = [
        json.loads(line)
        for line in measure([*DELTASYNC, "changes", "--store", store]).stdout.split("\n")[:-1]
    ]
    known = {row["contentHash"] for row in rows if row["cursor"] == 1}
    fresh = {
        row["contentHash"]: row
        for row in rows
        if not row["deleted"] and row["contentHash"] not in known
    }
    return sum(len(row["text"]) + len("".join(row["headings"][-1:])) for row in fresh.values())
