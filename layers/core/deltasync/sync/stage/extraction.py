"""Extracting a fetched page. This is the part of a check that may run in another process."""

from concurrent.futures import BrokenExecutor, Executor
from functools import partial
from typing import Any, NamedTuple

from deltasync import extract
from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched
from deltasync.fetch.render.port import Rendered
from deltasync.identity.ids import identify
from deltasync.sync.likeness import likeness, template


class ExtractedPage(NamedTuple):
    """A page with all the work on it done, in plain values, which pickle fastest."""

    title: str
    gate: str | None
    links: str | None  # one a line; None unless they were asked for
    chunks: list[tuple[Any, ...]]  # the headings, anchor and text of each
    identities: list[tuple[str, str]]  # the section path and content hash of each
    likeness: str
    template: str | None
    chars: int


def extract_or_fail(
    readers: Executor | None, response: Fetched, options: extract.ReadOptions, want_links: bool
) -> ExtractedPage:
    """Extract a page, in another process if there are `readers`. A reader's death is that page's SourceError."""
    fix = "leave it out with `exclude`, or publish it in smaller parts"
    try:
        if readers is None:
            return extract_page(response, options, want_links)
        return readers.submit(extract_page, response, options, want_links).result()
    except MemoryError:
        message = f"reading this page takes too much memory: {fix}"
    except BrokenExecutor:
        message = f"the process that read this page crashed, or ran out of memory or time: {fix}"
    raise SourceError("reader_failed", message)


def extract_page(
    response: Fetched, options: extract.ReadOptions, want_links: bool
) -> ExtractedPage:
    """Cut a response into chunks, and identify them. Raises SourceError."""
    document = read_response(response, options, want_links)
    texts = [chunk.text for chunk in document.chunks]
    first_headings = document.chunks[0].headings if document.chunks else ()
    return ExtractedPage(
        title=document.title,
        gate=document.gate,
        links="\n".join(document.links) if want_links else None,
        chunks=[tuple(chunk) for chunk in document.chunks],
        identities=identify((chunk.headings, chunk.text) for chunk in document.chunks),
        likeness=likeness(texts, response.url),
        template=template(texts, response.url, document.title, first_headings),
        chars=sum(map(len, texts)),
    )


def read_response(
    response: Fetched, options: extract.ReadOptions, want_links: bool
) -> extract.Document:
    """Read a response's body. A rendered page also gives its hash routes and its API descriptions."""
    read = partial(extract.read_document, url=response.final_url, options=options)
    read_body = partial(
        read, response.body, content_type=response.content_type, want_links=want_links
    )
    if not isinstance(response, Rendered):
        return read_body()
    try:
        document = read_body()
    except SourceError as error:
        was_only_a_viewer = response.api_descriptions and error.reason in ("empty", "needs_scripts")
        if not was_only_a_viewer:
            raise
        document = extract.Document("openapi", title="", chunks=[])
    for body in response.api_descriptions:
        is_json = body.startswith(b"{")
        description = read(body, content_type="application/json" if is_json else "application/yaml")
        document.title = document.title or description.title
        document.chunks += description.chunks
    document.links = list(dict.fromkeys([*document.links, *response.routes]))
    return document
