"""Speed on HTML pages beside LangChain: bytes to chunks, a whole first sync, and a sync that finds nothing new."""

import sys
from pathlib import Path

from tests.benchmarks.bench import HTML_SETS, PROGRAMS, Table, pages_of
from tests.benchmarks.chart import draw_pairs
from tests.benchmarks.measure import converse
from tests.benchmarks.server import Server

SLICES = 20
CHART = Path(__file__).parents[2] / "docs" / "images" / "benchmarks.svg"


def run(bench):
    chunking = Table(
        "Bytes to chunks, CPU time", ["set", "pages", "deltasync", "LangChain", "ratio"]
    )
    first = Table(
        "First sync, start-up included",
        [
            "set",
            "deltasync",
            "LangChain",
            "ratio",
            "CPU: deltasync",
            "LangChain",
            "memory: deltasync",
            "LangChain",
        ],
    )
    again = Table(
        "Sync with no change",
        ["set", "time", "answers of 304", "others", "parser loaded", "objects written"],
    )
    bars = []
    for name in HTML_SETS:
        folder = bench.data_set(name)
        ours, peer = time_chunking(bench, folder / "v2")
        chunking.rows.append([name, len(pages_of(folder / "v2")), *compared(ours, peer)])
        bars.append((f"{name}: bytes to chunks (CPU)", ours, peer))
        with Server(folder) as server:
            urls = server.urls(f"v2/{page}" for page in pages_of(folder / "v2"))
            again.rows.append([name, *_unchanged_sync(bench, server, urls)])
            ours, peer = _first_syncs(bench, urls)
        costs = [
            f"{ours.cpu_s:.2f} s",
            f"{peer.cpu_s:.2f} s",
            f"{ours.peak_mib:.0f} MiB",
            f"{peer.peak_mib:.0f} MiB",
        ]
        first.rows.append([name, *compared(ours.wall_s, peer.wall_s), *costs])
        bars.append((f"{name}: first sync", ours.wall_s, peer.wall_s))
    draw_pairs(CHART, "Seconds, less is better", ("deltasync", "LangChain"), bars)
    yield from (chunking, first, again)


def time_chunking(bench, folder):
    """Both sides' CPU seconds. They take turns every few pages, so that both meet the machine in the same state."""
    count, totals = len(pages_of(folder)), [0, 0]
    step = -(-count // SLICES)
    with (
        converse([sys.executable, PROGRAMS / "chunking.py", "deltasync", folder]) as ours,
        converse([bench.peer_python, PROGRAMS / "chunking.py", "langchain", folder]) as peer,
    ):
        slices = [(start, start + step) for start in range(0, count, step)]
        rounds = [
            [(_ask(ours, part), _ask(peer, part)) for part in slices] for _ in range(bench.rounds)
        ]
    for tries in zip(*rounds, strict=True):
        totals = [
            total + min(times)
            for total, times in zip(totals, zip(*tries, strict=True), strict=True)
        ]
    return totals


def _ask(process, part):
    print(*part, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def compared(ours_s, peer_s):
    return [f"{ours_s:.2f} s", f"{peer_s:.2f} s", f"{peer_s / ours_s:.1f}×"]


def _first_syncs(bench, urls):
    job = bench.json_file({"url_lists": [urls]})
    return bench.best(
        lambda: bench.sync(bench.new_folder(), urls), lambda: bench.peer("langchain_sync.py", job)
    )


def _unchanged_sync(bench, server, urls):
    store = bench.new_folder()
    bench.sync(store, urls)
    before = _objects(store)
    (timed,) = bench.best(lambda: bench.sync(store, urls))
    server.take_statuses()
    imports = bench.sync(store, urls, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    statuses = server.take_statuses()
    loaded, written = "yes" if "selectolax" in imports else "no", len(_objects(store) - before)
    return [f"{timed.wall_s:.2f} s", statuses.pop(304, 0), sum(statuses.values()), loaded, written]


def _objects(store):
    found = {(path, path.stat().st_mtime_ns) for path in store.glob("*/**/*") if path.is_file()}
    assert found, "the store keeps its objects elsewhere"
    return found
