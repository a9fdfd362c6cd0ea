"""Turns pages into text with one tool, and prints the CPU time that it took with the pages in memory.

`extractors.py TOOL PAGES OUT` writes `OUT/ID.txt` for each `PAGES/ID.html`. A page that the tool refuses gives no text.
Without arguments, it prints the peers that are installed, with their versions.
"""

import json
import sys
import time
from importlib import metadata
from pathlib import Path

WARM_UP_PAGE = b"<h1>Imports</h1><p>Lazy ones belong to start-up, which is not counted."


def load_deltasync():
    from deltasync.errors import SourceError
    from deltasync.extract import ReadOptions, read_document

    def extract(body):
        try:
            document = read_document(
                body,
                url="http://127.0.0.1/",
                content_type="text/html; charset=utf-8",
                options=ReadOptions(),
            )
        except SourceError:
            return ""
        return "" if document.gate == "bot_challenge" else joined(document.chunks)

    return extract


def joined(chunks):
    """Returns the chunks as one text, with each heading once, where its section begins."""
    lines = []
    written = set()
    for chunk in chunks:
        for depth, heading in enumerate(chunk.headings, start=1):
            trail = chunk.headings[:depth]
            if trail not in written and heading != chunk.text:
                lines.append(heading)
            written.add(trail)
        lines.append(chunk.text)
    return "\n\n".join(lines)


def load_trafilatura():
    import trafilatura

    return lambda body: trafilatura.extract(body, include_comments=False) or ""


def load_rs_trafilatura():
    import rs_trafilatura

    def extract(body):
        try:
            return rs_trafilatura.extract(body.decode(errors="replace")).main_content or ""
        except BaseException as error:
            if type(error).__name__ != "PanicException":  # which cannot be imported
                raise
            return ""

    return extract


def load_resiliparse():
    from resiliparse.extract.html2text import extract_plain_text

    def extract(body):
        html = body.decode(errors="replace")
        return extract_plain_text(html, main_content=True, alt_texts=False, list_bullets=False)

    return extract


def load_beautifulsoup():
    from bs4 import BeautifulSoup

    return lambda body: BeautifulSoup(body, "lxml").get_text(" ")


# By the name of the package.
PEERS = {
    "trafilatura": load_trafilatura,
    "rs-trafilatura": load_rs_trafilatura,
    "resiliparse": load_resiliparse,
    "beautifulsoup4": load_beautifulsoup,
}


def installed_peers():
    return {
        name: package.version for name in PEERS for package in metadata.distributions(name=name)
    }


def extract_folder(tool, pages, out):
    extract = load_deltasync() if tool == "deltasync" else PEERS[tool]()
    extract(WARM_UP_PAGE)
    cpu_s = 0
    for path in sorted(Path(pages).glob("*.html")):
        body = path.read_bytes()
        start_s = time.process_time()
        text = extract(body)
        cpu_s += time.process_time() - start_s
        Path(out, f"{path.stem}.txt").write_text(text, encoding="utf-8")
    return cpu_s


if __name__ == "__main__":
    print(json.dumps(extract_folder(*sys.argv[1:]) if sys.argv[1:] else installed_peers()))
