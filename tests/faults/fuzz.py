"""Coverage-guided fuzzing of the readers: any input gives a valid answer or a SourceError.

`pip install atheris`, then `python -m tests.faults.fuzz pages|listings|records -max_total_time=60`.
"""

import gzip
import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["deltasync"]):
    import deltasync.extract.html.page
    import deltasync.extract.json
    import deltasync.extract.markdown
    import deltasync.extract.text  # noqa: F401 - the readers load on first use, which would leave them uninstrumented
    from deltasync.discover.formats import read_listing
    from deltasync.errors import SourceError
    from deltasync.fetch.port import Fetched
    from deltasync.model.records import Records
    from deltasync.records.column_memory import ColumnMemory
    from deltasync.records.entries import entries, whole_text
    from deltasync.records.file import RecordFile
    from tests.discover.test_formats import SAVED as LISTINGS
    from tests.records.test_formats import SAVED as RECORDS
    from tests.support.reading import read

SIZE_CHARS = 120
NAMES = ("a.html", "a.md", "a.txt", "a.json")
SHAPING = {
    "unordered": ["name"],
    "split": {"name": ","},
    "nulls": ["Tea"],
    "duplicates": "group",
    "shortRows": "pad",
}
OPTIONS = [
    Records.parse({"key": ["id"]} | options)
    for options in (*(o for _, o in RECORDS.values()), SHAPING)
]


def pages(choice, body):
    try:
        document = read(
            body,
            NAMES[choice % 4],
            want_links=True,
            links=choice > 127,
            chunk_size_chars=SIZE_CHARS,
        )
    except SourceError as error:
        # `unreadable` covers any exception: only a parser's own complaint may be behind it.
        assert (
            error.reason != "unreadable"
            or b"%PDF" in body
            or isinstance(error.__cause__, json.JSONDecodeError)
        )
        return
    for chunk in document.chunks:
        assert chunk.text.strip() and len(chunk.text) <= SIZE_CHARS
        assert (
            b"\0"
            not in "".join(
                [document.title, *chunk.headings, chunk.anchor or "", chunk.text]
            ).encode()
        )


def listings(choice, body):
    url = "https://example.org/list"
    response = Fetched("content", "http_200", "the server answered 200", url, url, body=body)
    with suppress(SourceError):
        if listing := read_listing(response, ("sitemap", "feed", "llms.txt")[choice % 3]):
            assert all(url.startswith("http") and url.isascii() for url, _ in listing.pages)
            "".join(lastmod or "" for _, lastmod in listing.pages).encode()


def records(choice, body):
    options, layout = OPTIONS[choice % len(OPTIONS)], ColumnMemory(learning=True)
    with suppress(SourceError):
        for entry in entries(RecordFile(body, None, options, layout), options, layout):
            assert isinstance(json.loads(entry[2].encode()), dict)
            (whole_text(entry) or "").encode()


def seeds(target):
    """Each is the choice of options, and a body."""
    if target is records:
        return enumerate(body for body, _ in RECORDS.values())
    if target is listings:
        feed = (
            "<feed><entry><link rel='alternate' href='/a'/><updated>2026</updated></entry></feed>"
        )
        others = [
            (1, feed),
            (1, "<rss><item><link>/a</link><guid>/b</guid></item></rss>"),
            (2, "# A\n- [B](b.md)"),
        ]
        return [
            *((0, body) for body in LISTINGS.values()),
            *others,
            (1, gzip.compress(feed.encode())),
        ]
    themes = sorted((Path(__file__).parent.parent / "extract/themes").iterdir())
    plain = [(2, "Title\n=====\n\nOne.\n\n1. Two\n"), (3, {"a": [1, {"b": "c"}], "d": 1.5})]
    return [*((int(path.suffix == ".md"), path.read_bytes()) for path in themes), *plain]


if __name__ == "__main__":
    target = {"pages": pages, "listings": listings, "records": records}[sys.argv[1]]
    corpus = Path(tempfile.mkdtemp(prefix="fuzz-"))
    for number, (choice, body) in enumerate(seeds(target)):
        body = body if isinstance(body, str | bytes) else json.dumps(body)
        (corpus / str(number)).write_bytes(
            bytes([choice]) + (body.encode() if isinstance(body, str) else body)
        )
    arguments = [
        sys.argv[0],
        str(corpus),
        "-timeout=20",
        f"-artifact_prefix={corpus}/",
        *sys.argv[2:],
    ]
    atheris.Setup(arguments, lambda data: target(data[0], data[1:]) if data else None)
    atheris.Fuzz()
