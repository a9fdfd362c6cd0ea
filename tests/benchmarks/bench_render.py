"""Pages a second and peak memory over pages that scripts build, beside plain Playwright."""

import json
import os
import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from deltasync.errors import InvalidRequest
from deltasync.fetch.render.browser import find_chromium
from deltasync.fetch.render.chromium import TABS
from tests.benchmarks.bench import Skipped, Table
from tests.benchmarks.measure import Run
from tests.benchmarks.server import Server

PAGES = int(os.environ.get("RENDER_PAGES", "200"))
SECTIONS = 10
SAMPLE_S = 0.5
SHELL = "<!doctype html><title>Manual</title><div id=app></div><script src=/app.js></script>"
SCRIPT = """
fetch(location.pathname.replace(".html", ".json")).then(answer => answer.json()).then(sections => {
  app.innerHTML = sections.map(([title, text]) => `<h2>${title}</h2><p>${text}</p>`).join("");
});
"""


class Sampled(NamedTuple):
    run: Run
    peak_mib: float  # of all its processes together


def run(bench):
    try:
        chromium = find_chromium()
    except InvalidRequest as error:
        raise Skipped(str(error)) from None
    if not Path("/proc/self/smaps_rollup").exists():
        raise Skipped("it reads memory from Linux's /proc")
    with Server(_site(bench.new_folder())) as server:
        urls = server.urls(f"{number}.html" for number in range(PAGES))
        sources = [{"url": url, "render": True} for url in urls]

        def ours():
            sampled = _sampled(lambda: bench.sync(bench.new_folder(), sources))
            assert sampled.run.json["counts"] == {"NEW": PAGES * SECTIONS}
            return sampled

        def peer(profiles):
            arguments = (chromium, bench.json_file(urls), str(TABS), profiles)
            sampled = _sampled(lambda: bench.ours("plain_playwright.py", *arguments))
            assert sampled.run.json == PAGES * SECTIONS
            return sampled

        trials = {
            "deltasync, first sync": ours,
            "Playwright, a profile for each page": lambda: peer("fresh"),
            "Playwright, reusing its tabs": lambda: peer("reused"),
        }
        best = bench.best(*trials.values(), key=lambda sampled: sampled.run.wall_s)
    table = Table(f"{PAGES} rendered pages, in {TABS} tabs", ["", "pages a second", "peak memory"])
    for name, sampled in zip(trials, best, strict=True):
        table.rows.append(
            [name, f"{PAGES / sampled.run.wall_s:.1f}", f"{sampled.peak_mib:.0f} MiB"]
        )
    yield table


def _site(folder):
    (folder / "app.js").write_text(SCRIPT)
    for number in range(PAGES):
        sections = [
            [f"Part {part}", f"Pump {number} needs part {part} once a year. " * 10]
            for part in range(SECTIONS)
        ]
        (folder / f"{number}.html").write_text(SHELL)
        (folder / f"{number}.json").write_text(json.dumps(sections))
    return folder


def _sampled(trial):
    """Runs a trial, and watches the memory of the processes that it starts."""
    earlier = set(_descendants(os.getpid()))
    samples = []
    done = threading.Event()

    def watch():
        while not done.wait(SAMPLE_S):
            samples.append(sum(map(_proportional_kib, set(_descendants(os.getpid())) - earlier)))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = trial()
    finally:
        done.set()
        watcher.join()
    return Sampled(result, max(samples) / 1024)


def _descendants(pid):
    with suppress(OSError):  # It has just ended.
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in _read(listing).split():
                yield child
                yield from _descendants(child)


def _proportional_kib(pid):
    """A process's memory, with its share of what it shares, so that a sum counts each page once."""
    found = re.search(r"^Pss: +(\d+)", _read(Path(f"/proc/{pid}/smaps_rollup")), re.MULTILINE)
    return int(found[1]) if found else 0


def _read(path):
    try:
        return path.read_text()
    except OSError:  # Its process or thread has just ended.
        return ""
