"""Turns a folder's pages, already in memory, into chunks. For each `START END` read, it prints their CPU time."""

import sys
import time
from pathlib import Path

side, folder = sys.argv[1:]
if side == "langchain":
    from langchain_pages import chunks_of
else:
    from deltasync.extract import ReadOptions, read_document

    def chunks_of(body):
        return read_document(
            body, url="http://127.0.0.1/", content_type="text/html", options=ReadOptions()
        ).chunks


bodies = [path.read_bytes() for path in sorted(Path(folder).rglob("*.html"))]
chunks_of(b"<h1>Imports</h1><p>Lazy ones belong to start-up, which the whole sync counts.")
for line in sys.stdin:
    start, end = map(int, line.split())
    start_s = time.process_time()
    for body in bodies[start:end]:
        chunks_of(body)
    print(time.process_time() - start_s, flush=True)
