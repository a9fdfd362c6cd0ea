"""Reads one HTML page: its title, its links, its content and whether it is blocked."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from deltasync.errors import SourceError
from deltasync.extract.blocks import ParsedBlocks
from deltasync.extract.html.blocked_pages import blocked_reason
from deltasync.extract.html.emails import reveal_addresses
from deltasync.extract.html.main_content import HtmlReader
from deltasync.extract.html.parsing import describe, parse, tag_id
from deltasync.extract.html.shells import is_placeholder, is_script_shell
from deltasync.extract.html.struck import mark_struck_text
from deltasync.extract.model import ReadOptions
from deltasync.extract.raw_document import RawDocument
from deltasync.identity.urls import resolve

_TITLE_ID = tag_id("title")
_BASE_ID = tag_id("base")
_MAX_BLOCKED_PAGE_ITEMS = 20
_MAX_ROOTS_DESCRIBED = 10
_META_REFRESH = 'meta[http-equiv="refresh" i]'
_REFRESH_TARGET = re.compile(r"""[\d.\s]*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)


def read_html(raw: RawDocument) -> ParsedBlocks:
    """Reads a page's main content, or what `select` names, without what `drop` names."""
    options = raw.options
    source = raw.utf8_markup()
    tree = parse(source)
    reveal_addresses(tree, source)
    head = list(tree.head.iter()) if tree.head else []
    parsed = ParsedBlocks(
        items=[],
        title=_title(head),
        targets=_link_targets(tree) if raw.want_links else [],
        base=_base_href(head),
    )
    if tree.body is None:  # a frame set
        parsed.is_link_only = True
        return parsed

    link_base = None
    if options.links:
        link_base = resolve(parsed.base or "", raw.url) or raw.url
    dropped = parsed.dropped if raw.want_explanation else None
    reader = HtmlReader(tree, tree.body, link_base, dropped)
    reader.drop(options.drop)
    mark_struck_text(tree, source)
    content = reader.read(options)
    parsed.items = content.items

    # A small selection beside a login box is not a blocked page, so judge the whole page.
    is_small_selection = bool(options.select) and len(parsed.items) < _MAX_BLOCKED_PAGE_ITEMS
    # Nor does a footer that `keep` asks for make a blocked page a real one.
    needs_body = is_small_selection or options.keep == "all"
    page_items = reader.read_body() if needs_body else parsed.items
    parsed.gate = blocked_reason(tree, parsed.title, page_items)
    parsed.is_link_only = not parsed.items and tree.css_first(_META_REFRESH) is not None
    has_fallback = content.is_from_noscript and bool(parsed.items)
    if not parsed.gate and not has_fallback:
        _check_has_text(tree, parsed, options)
    if raw.want_explanation:
        parsed.main = ", ".join(map(describe, content.roots[:_MAX_ROOTS_DESCRIBED]))
        parsed.reason = content.reason
    return parsed


def _title(head: list[LexborNode]) -> str:
    for node in head:
        if node.tag_id == _TITLE_ID:
            return node.text().strip()
    return ""


def _base_href(head: list[LexborNode]) -> str | None:
    for node in head:
        if node.tag_id == _BASE_ID and "href" in node.attributes:
            return node.attributes["href"]
    return None


def _link_targets(tree: LexborHTMLParser) -> list[str]:
    """Returns where the page's links, frames and refreshes lead, as written."""
    targets = []
    for node in tree.css(f"a[href],area[href],frame[src],iframe[src],{_META_REFRESH}"):
        attributes = node.attributes
        target = attributes.get("href") or attributes.get("src")
        if target:
            targets.append(target)
        elif refresh := _REFRESH_TARGET.match(attributes.get("content") or ""):
            targets.append(refresh[1])
    return targets


def _check_has_text(tree: LexborHTMLParser, parsed: ParsedBlocks, options: ReadOptions) -> None:
    """Raises SourceError if `select` found no text, or if the page needs scripts to show its own."""
    if options.select and not parsed.items:
        raise SourceError(
            "select_no_match",
            f"`select` ({', '.join(options.select)}) matches no text on the page: "
            "see what the page holds now with `deltasync inspect`, with --render if scripts write it",
        )
    needs_scripts = is_placeholder if options.select else is_script_shell
    if not parsed.is_link_only and needs_scripts(tree, parsed.items):
        raise SourceError(
            "needs_scripts",
            "the page is a shell that scripts fill in: run them with --render (`render` in a source), "
            "or name the part that is there with `select`",
        )
