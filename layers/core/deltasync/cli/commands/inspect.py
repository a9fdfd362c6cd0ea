"""Fetch one page, and show what a sync would keep, what it would drop and why, and where the cuts fall.

Nothing is stored.

  deltasync inspect https://example.org/pricing
  deltasync inspect https://example.org/pricing --select main --drop .promo --json
"""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from deltasync.cli.exits import Exit
from deltasync.cli.request_flags import add_page_flags, page_request_from
from deltasync.cli.terminal import paint, safe_line, safe_text, tell
from deltasync.errors import InvalidRequest, SourceError

if TYPE_CHECKING:
    from deltasync.extract import Chunk, Explanation, ReadOptions
    from deltasync.fetch.port import Fetched
    from deltasync.model.request import Request

USES_STORE = False
_DROPS_SHOWN_PER_RULE = 8
_BLOCKED_PAGES = {
    "sign_in": "this page is a sign-in form; a sync refuses it where it stands in for another page",
    "bot_challenge": "this page is a challenge for bots, which a sync refuses",
}


class _PageReport(TypedDict):
    """What --json prints."""

    url: str
    title: str | None
    format: str
    bytes: int
    gate: str | None
    main: str
    reason: str
    dropped: list[dict[str, str]]
    chunks: list[dict[str, Any]]


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s URL [options]"
    add_page_flags(parser)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def execute(args: Namespace) -> Exit:
    from deltasync.model.request import Request

    request = Request.parse(page_request_from(args))
    try:
        report = _inspect(request)
    except SourceError as error:
        if args.json:
            _print_json(
                {"url": request.sources[0].url, "error": error.reason, "message": error.message}
            )
        tell(f"deltasync: {error.reason}: {error.message}")
        return Exit.NOT_DONE
    if args.json:
        _print_json(report)
    else:
        blocks = [
            _overview(report),
            *_describe_dropped(report["dropped"]),
            *_describe_chunks(report["chunks"]),
        ]
        print("\n\n".join(blocks))
    if report["gate"]:
        tell(f"deltasync: {_BLOCKED_PAGES[report['gate']]}: send credentials with --header")
    return Exit.LOOK if report["gate"] else Exit.DONE


def _inspect(request: "Request") -> _PageReport:
    from deltasync import extract

    source = request.sources[0]
    try:
        for selector in source.select + source.drop:
            extract.check_selector(selector)
        for pattern in source.mask:
            extract.check_mask(pattern)
    except ValueError as error:
        raise InvalidRequest(str(error)) from None
    response, found = _read(request)
    return {
        "url": response.url,
        "title": found.document.title,
        "format": found.document.reader,
        "bytes": len(response.body),
        "gate": found.document.gate,
        "main": found.main,
        "reason": found.reason,
        "dropped": [entry._asdict() for entry in found.dropped],
        "chunks": _chunks_with_ids(response.url, found.document.chunks),
    }


def _read(request: "Request") -> "tuple[Fetched, Explanation]":
    """Fetch and read the page as a sync would."""
    from deltasync.clock import Clock
    from deltasync.fetch.fetchers import FetcherRouter
    from deltasync.fetch.guard import AddressPolicy
    from deltasync.fetch.local import FileFetcher
    from deltasync.fetch.port import FetchSettings
    from deltasync.fetch.render.browser import Browser
    from deltasync.fetch.render.renderer import Renderer
    from deltasync.fetch.secrets import EnvSecrets
    from deltasync.fetch.source_request import source_request
    from deltasync.sync.source_config import page_options
    from deltasync.sync.stage import rendering

    source = request.sources[0]
    policy = AddressPolicy.from_env(os.environ).with_named(source.requested_urls)
    settings = FetchSettings(
        policy=policy,
        secrets=EnvSecrets(os.environ),
        clock=Clock(),
        requests_per_second=request.requests_per_second,
    )
    options = page_options(request, source)
    asked = source_request(source, source.url)
    if source.is_local:
        file = FileFetcher(source, settings.clock).get(asked)
        return file, _explain(file, options)
    with FetcherRouter(settings) as fetcher, Browser() as browser:
        renderer = Renderer(browser, fetcher)
        shell = renderer.fetch_shell(asked)
        if shell.outcome != "content":
            message = f"the server has no page at {shell.final_url}: check the URL"
            raise SourceError(shell.reason, message)
        if not rendering.renders_at_once(source, shell):
            try:
                return shell, _explain(shell, options)
            except SourceError as error:
                if not rendering.renders_after(error, source, shell):
                    raise
        page = rendering.render(renderer, source, asked, shell)
    for failure in page.failed:
        tell(f"deltasync: a request of the page failed: {safe_line(failure.label)}")
    try:
        return page, _explain(page, options)
    except SourceError as error:
        raise rendering.explained(error, page) from None


def _explain(response: "Fetched", options: "ReadOptions") -> "Explanation":
    from deltasync import extract
    from deltasync.fetch.render.port import Rendered
    from deltasync.sync.stage.extraction import read_response

    if isinstance(response, Rendered) and response.api_descriptions:
        document = read_response(response, options, want_links=False)
        return extract.Explanation(document, "API description", "the page has a viewer for it", [])
    return extract.explain(
        response.body, url=response.final_url, content_type=response.content_type, options=options
    )


def _chunks_with_ids(url: str, chunks: "list[Chunk]") -> list[dict[str, Any]]:
    """Describe chunks, with the section paths and ids that their rows would have."""
    from deltasync.identity.ids import chunk_id, identify

    identities = identify((chunk.headings, chunk.text) for chunk in chunks)
    return [
        {
            "chunkId": chunk_id(url, path, digest),
            "sectionPath": path,
            "contentHash": digest,
            **chunk._asdict(),
        }
        for chunk, (path, digest) in zip(chunks, identities, strict=True)
    ]


def _print_json(value: Mapping[str, Any]) -> None:
    sys.stdout.buffer.write(safe_line(json.dumps(value, ensure_ascii=False)).encode() + b"\n")


def _overview(report: _PageReport) -> str:
    chunks = report["chunks"]
    chars = sum(len(chunk["text"]) for chunk in chunks)
    facts = {
        "url": report["url"],
        "title": report["title"] or "(none)",
        "format": f"{report['format']}, {report['bytes']:,} bytes",
        "content": f"{report['main']}: {report['reason']}",
        "kept": f"{chars:,} characters in {len(chunks):,} chunk{'s' * (len(chunks) != 1)}",
    }
    return "\n".join(
        f"{paint(name.ljust(8), 'bold')} {safe_line(fact)}" for name, fact in facts.items()
    )


def _describe_dropped(dropped: list[dict[str, str]]) -> list[str]:
    by_rule: dict[str, dict[str, None]] = {}
    for entry in dropped:
        line = f"  {safe_line(entry['element'])}  {paint(safe_line(entry['sample']), 'dim')}"
        by_rule.setdefault(entry["rule"], {})[line] = None
    groups = []
    for rule, distinct in by_rule.items():
        lines = list(distinct)
        if len(lines) > _DROPS_SHOWN_PER_RULE:
            lines[_DROPS_SHOWN_PER_RULE:] = [
                f"  and {len(lines) - _DROPS_SHOWN_PER_RULE:,} more, which --json lists"
            ]
        groups.append("\n".join([paint(f"dropped: {safe_line(rule)}", "red"), *lines]))
    return groups


def _describe_chunks(chunks: list[dict[str, Any]]) -> list[str]:
    blocks = []
    for number, chunk in enumerate(chunks, 1):
        place = safe_line(" > ".join(chunk["headings"]) or "(no heading)")
        heading = f"chunk {number} of {len(chunks)}, {len(chunk['text']):,} characters: {place}"
        # Text is indented, so that no page can pass one of its lines off as a heading.
        lines = [f"  {line}" if line else "" for line in safe_text(chunk["text"]).split("\n")]
        blocks.append("\n".join([paint(heading, "green"), *lines]))
    return blocks
