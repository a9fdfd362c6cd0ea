"""Whether time grows in step with a page's size: the same content as pages of the usual size, and of ten times that."""

import re

from tests.benchmarks.bench import HTML_SETS, Table, pages_of
from tests.benchmarks.bench_pages import compared, time_chunking

PAGES = 200
_BODY = re.compile(rb"(.*?<body[^>]*>)(.*)(</body>.*)", re.DOTALL)


def run(bench):
    table = Table(
        "Bytes to chunks by page size, CPU time",
        ["set", "pages", "KiB each", "deltasync", "LangChain", "ratio"],
    )
    for name in HTML_SETS:
        folder = bench.data_set(name) / "v2"
        paths = pages_of(folder)
        parts = [
            _BODY.match((folder / paths[n * len(paths) // PAGES]).read_bytes()).groups()
            for n in range(PAGES)
        ]
        for factor in (1, 10):
            pages, into = (
                [_joined(parts[n : n + factor]) for n in range(0, PAGES, factor)],
                bench.new_folder(),
            )
            size = sum((into / f"{n}.html").write_bytes(page) for n, page in enumerate(pages))
            ours, peer = time_chunking(bench, into)
            table.rows.append([name, len(pages), size // len(pages) // 1024, *compared(ours, peer)])
    yield table


def _joined(parts):
    return parts[0][0] + b"".join(body for _, body, _ in parts) + parts[0][2]
