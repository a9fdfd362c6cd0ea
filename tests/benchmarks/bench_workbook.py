"""The time and memory that a large Excel workbook takes."""

from datetime import date, timedelta
from hashlib import sha256

import openpyxl

from tests.benchmarks.bench import Table
from tests.benchmarks.server import Server

ROWS = 100_000
CHANGED_ONE_IN = 100
_HEADER = [
    "id",
    "name",
    "city",
    "country",
    "program",
    "status",
    "listed",
    "amount",
    "code",
    "remarks",
]


def run(bench):
    changed = ROWS // CHANGED_ONE_IN
    store = bench.new_folder()
    with Server(_version(bench, edit=0)) as server:
        sources = [{"url": server.urls(["d.xlsx"])[0], "records": {"key": ["id"]}}]
        first = bench.sync(store, sources)
        server.put(_version(bench, edit=1))
        second = bench.sync(store, sources)
    assert first.json["counts"] == {"NEW": ROWS}
    assert second.json["counts"]["UPDATED"] == changed
    rows = [
        [name, f"{sync.wall_s:.2f} s", f"{sync.cpu_s:.2f} s", f"{sync.peak_mib:.0f} MiB"]
        for name, sync in (("first sync", first), ("1% changed", second))
    ]
    title = f"An .xlsx workbook of {ROWS:,} rows of 10 columns, one run of each"
    yield Table(title, ["", "time", "CPU", "memory"], rows)


def _version(bench, edit):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Firms")
    sheet.append(_HEADER)
    for n in range(ROWS):
        sheet.append(_row(n, edit if n % CHANGED_ONE_IN == 0 else 0))
    folder = bench.new_folder()
    book.save(folder / "d.xlsx")
    return folder


def _row(n, edit):
    noise = sha256(str(n).encode()).hexdigest()
    names = [f"{n:08}", f"{noise[:8]}, Ltd", f"City {n % 997}", f"C{n % 190}", f"P{n % 40}"]
    listed = date(2000, 1, 1) + timedelta(n % 9000)
    return [*names, "active", listed, n % 9973 + edit + 0.5, noise[8:18], f"note {noise[18:42]}"]
