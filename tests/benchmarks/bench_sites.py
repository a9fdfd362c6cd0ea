"""How a crawl scales: a generated site at two sizes, with the smaller as the peer of the larger."""

import random

from tests.benchmarks.bench import Table
from tests.benchmarks.server import Server

SIZES = (5_000, 50_000)
CHILDREN = 12


def run(bench):
    table = Table(
        "A crawl of a generated site",
        ["pages", "first sync", "memory", "sync with no change", "memory"],
    )
    times = []
    for pages in SIZES:
        first, again = _crawl(bench, pages)
        table.rows.append(
            [
                pages,
                *(
                    c
                    for one in (first, again)
                    for c in (f"{one.wall_s:.1f} s", f"{one.peak_mib:.0f} MiB")
                ),
            ]
        )
        times.append((first.wall_s, again.wall_s))
    table.rows.append(
        [
            "ratio",
            *(
                c
                for small, large in zip(*times, strict=True)
                for c in (f"{large / small:.1f}×", "")
            ),
        ]
    )
    yield table


def _crawl(bench, pages):
    """Each is timed once: the larger takes minutes."""
    folder, store = bench.new_folder(), bench.new_folder()
    _generate(folder, pages)
    with Server(folder) as server:
        sources = [{"url": f"{server.origin}/0.html", "discover": "crawl"}]
        first, again = bench.sync(store, sources), bench.sync(store, sources)
    assert first.json["discovered"][0]["pages"] == pages and again.json["outcome"] == "unchanged"
    return first, again


def _generate(folder, pages):
    """A tree in which each page has four sections of 100 words, a menu, its children and five links across."""
    chance = random.Random(pages)
    words = ["".join(chance.choices("etaoinshrdlucm", k=chance.randint(2, 9))) for _ in range(5000)]
    for page in range(pages):
        children = range(page * CHILDREN + 1, min(pages, (page + 1) * CHILDREN + 1))
        targets = [*range(CHILDREN), *children, *chance.sample(range(pages), 5)]
        menu = "".join(f'<li><a href="{target}.html">Page {target}</a>' for target in targets)
        text = "".join(
            f"<h2>Part {n}</h2><p>{' '.join(chance.choices(words, k=100))}.</p>" for n in range(4)
        )
        (folder / f"{page}.html").write_text(
            f"<nav><ul>{menu}</ul></nav><main><h1>Page {page}</h1>{text}</main>"
        )
