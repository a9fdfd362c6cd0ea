"""A first sync with the engine's own worker pool, beside one with ProcessPoolExecutor."""

from tests.benchmarks.bench import Table, pages_of
from tests.benchmarks.server import Server


def run(bench):
    folder = bench.data_set("html-django")
    with Server(folder) as server:
        urls = server.urls(f"v2/{page}" for page in pages_of(folder / "v2"))
        request = bench.json_file({"sources": urls, "requestsPerSecond": 10_000})

        def own_pool():
            return bench.sync(bench.new_folder(), urls)

        def standard_pool():
            store = bench.new_folder()
            return bench.ours(
                "standard_pool.py", "sync", "--file", request, "--store", store, "--json"
            )

        own, standard = bench.best(own_pool, standard_pool)
    assert own.json["counts"] == standard.json["counts"]
    table = Table("First sync of html-django, by worker pool", ["pool", "time", "CPU"])
    for name, best in (("deltasync", own), ("ProcessPoolExecutor", standard)):
        table.rows.append([name, f"{best.wall_s:.2f} s", f"{best.cpu_s:.2f} s"])
    yield table
