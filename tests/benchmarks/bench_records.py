"""Record files: a re-sync with 1% changed beside csv-diff, and how time and memory grow with the number of rows."""

import shutil
from hashlib import sha256

from tests.benchmarks.bench import Table
from tests.benchmarks.measure import measure
from tests.benchmarks.server import Server

ROWS = 200_000
SIZES = (100_000, 1_000_000)
CHANGED_ONE_IN = 100
_HEADER = "id,name,city,country,program,status,listed,amount,code,remarks\n"


def run(bench):
    yield _beside_csv_diff(bench)
    yield _scaling(bench)


def _beside_csv_diff(bench):
    old, new = _versions(bench, ROWS)
    command = [
        bench.peer_python.with_name("csv-diff"),
        old / "d.csv",
        new / "d.csv",
        "--key",
        "id",
        "--json",
    ]
    with Server(old) as server:
        store, _ = _first_sync(bench, server, ROWS)
        server.put(new)
        ours, peer = bench.best(
            lambda: _resync(bench, server, store, ROWS), lambda: measure(command)
        )
    assert len(peer.json["changed"]) == ROWS // CHANGED_ONE_IN
    rows = [
        ["deltasync", *_costs(ours)],
        ["csv-diff", *_costs(peer)],
        ["ratio", *_ratios(ours, peer)],
    ]
    return Table(
        f"Re-sync of {ROWS:,} CSV rows of 10 columns, 1% changed",
        ["", "time", "CPU", "memory"],
        rows,
    )


def _scaling(bench):
    (small_first, small_again), (large_first, large_again) = (
        _both_syncs(bench, rows) for rows in SIZES
    )
    header = ["CSV rows", "first sync", "CPU", "memory", "1% changed", "CPU", "memory"]
    rows = [
        [SIZES[0], *_costs(small_first), *_costs(small_again)],
        [SIZES[1], *_costs(large_first), *_costs(large_again)],
        ["ratio", *_ratios(large_first, small_first), *_ratios(large_again, small_again)],
    ]
    return Table("Records by size, one run of each", header, rows)


def _both_syncs(bench, rows):
    old, new = _versions(bench, rows)
    with Server(old) as server:
        store, first = _first_sync(bench, server, rows)
        server.put(new)
        return first, _resync(bench, server, store, rows)


def _first_sync(bench, server, rows):
    store = bench.new_folder()
    return store, _sync(bench, server, store, {"NEW": rows})


def _resync(bench, server, store, rows):
    copy = shutil.copytree(store, bench.new_folder() / "store")
    changed = rows // CHANGED_ONE_IN
    return _sync(
        bench,
        server,
        copy,
        {"UPDATED": changed, "SUPERSEDED": changed, "SNAPSHOT_NO_DIFF": rows - changed},
    )


def _sync(bench, server, store, counts):
    synced = bench.sync(store, [{"url": server.urls(["d.csv"])[0], "records": {"key": ["id"]}}])
    assert synced.json["counts"] == counts
    return synced


def _versions(bench, rows):
    folders = bench.new_folder(), bench.new_folder()
    for edit, folder in enumerate(folders):
        with (folder / "d.csv").open("w", encoding="utf-8") as file:
            file.write(_HEADER)
            file.writelines(_row(n, edit if n % CHANGED_ONE_IN == 0 else 0) for n in range(rows))
    return folders


def _row(n, edit):
    noise = sha256(str(n).encode()).hexdigest()
    name, place = f'"{noise[:8]}, Ltd"', f"City {n % 997},C{n % 190},P{n % 40}"
    dated = f"active,20{n % 25:02}-{n % 12 + 1:02}-{n % 28 + 1:02}"
    return f"{n * 7919 % 10**8:08},{name},{place},{dated},{n % 9973 + edit}.50,{noise[8:18]},note {noise[18:42]}\n"


def _costs(run):
    return [f"{run.wall_s:.2f} s", f"{run.cpu_s:.2f} s", f"{run.peak_mib:.0f} MiB"]


def _ratios(run, other):
    return [f"{mine / theirs:.2f}×" for mine, theirs in zip(run[:3], other[:3], strict=True)]
