"""How often a change is reported where there was none, or missed, over pairs of snapshots of real pages."""

import json

from tests.benchmarks.bench import Table
from tests.benchmarks.extractors import extract, installed_peers
from tests.benchmarks.server import Server

SETS = ("history-terms", "history-faults")


def run(bench):
    for name in SETS:
        folder = bench.data_set(name)
        pages = folder / "pages"
        pairs = json.loads((folder / "pairs.json").read_bytes())
        changed = sum(pair["changed"] for pair in pairs)
        table = Table(
            f"Alarms on {name}",
            ["tool", f"false alarms, of {len(pairs) - changed:,}", f"missed, of {changed:,}"],
        )
        table.rows.append(["deltasync", *_count_errors(pairs, _our_alarms(bench, pages, pairs))])
        for tool, version in installed_peers(bench).items():
            alarms = _peer_alarms(extract(bench, tool, pages), pairs)
            table.rows.append([f"{tool} {version}", *_count_errors(pairs, alarms)])
        yield table


def _count_errors(pairs, alarms):
    """Returns the number of false alarms, and that of missed changes."""
    wrong = [alarm for pair, alarm in zip(pairs, alarms, strict=True) if alarm != pair["changed"]]
    return wrong.count(True), wrong.count(False)


def _peer_alarms(extracted, pairs):
    """Says for each pair whether the two texts differ in more than white space."""
    return [
        extracted.text(pair["before"]).split() != extracted.text(pair["after"]).split()
        for pair in pairs
    ]


def _our_alarms(bench, pages, pairs):
    """Says for each pair whether a sync of its later snapshot commits anything."""
    names = [f"{number}.html" for number in range(len(pairs))]
    store = bench.new_folder()
    cursors = {}
    with Server(bench.new_folder()) as server:
        urls = bench.json_file(server.urls(names))
        for side in ("before", "after"):
            site = bench.new_folder()
            for name, pair in zip(names, pairs, strict=True):
                (site / name).symlink_to(pages / f"{pair[side]}.html")
            server.put(site)
            cursors[side] = bench.ours("sync_each.py", store, urls).json
    return [new > old for old, new in zip(cursors["before"], cursors["after"], strict=True)]
