"""Marks text that a style strikes out, so that it reads as text in <s> does."""

import re
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from deltasync.extract.html.parsing import ancestors, contains_tag, outermost, tag_ids

_BLOCKS = tag_ids("p div section ul ol li dl dt dd table tr td th blockquote h1 h2 h3 h4 h5 h6 pre")
_STRIKING = tag_ids("s del strike")
_NOT_PROSE = tag_ids("script style svg pre select textarea")
_LINE_THROUGH = re.compile(r"text-decoration(?:-line)?\s*:[^;:]*line-through", re.IGNORECASE)
# The names that CSS frameworks and editors use, in style sheets that are not fetched.
_BY_CLASS = ".line-through,.text-decoration-line-through,.strikethrough"
# Tags, classes and ids only: a state such as `:hover` is not how the page is published.
_PLAIN_SELECTOR = re.compile(r"(?=.*[.#])[\w.#> -]{2,200}", re.ASCII)
_MAX_SELECTORS = 50
_MAX_NESTING = 8


def mark_struck_text(tree: LexborHTMLParser, source: bytes) -> None:
    """Wraps in <s> the text that a `style`, a class or a rule in <style> strikes out."""
    if b"line-through" not in source and b"strikethrough" not in source:
        return
    nodes = tree.css(_BY_CLASS)
    for node in tree.css('[style*="line-through" i]'):
        if _LINE_THROUGH.search(node.attributes["style"] or ""):
            nodes.append(node)
    for selector in _striking_selectors(tree)[:_MAX_SELECTORS]:
        with suppress(SelectolaxError):  # a browser skips a malformed rule too
            nodes += tree.css(selector)
    for node in outermost(nodes):
        around = {element.tag_id for element in [node, *ancestors(node)]}
        if around.isdisjoint(_STRIKING) and around.isdisjoint(_NOT_PROSE):
            strike(node)


def holds_blocks(node: LexborNode) -> bool:
    return any(contains_tag(child, _BLOCKS) for child in node.iter())


def strike(node: LexborNode, depth: int = 0) -> None:
    """Wraps the content of each innermost block in <s>, since a mark cannot span paragraphs."""
    if node.tag_id in _NOT_PROSE or depth > _MAX_NESTING or not node.text().strip():
        return
    if not holds_blocks(node):
        node.inner_html = f"<s>{node.inner_html}</s>"
        return
    for child in list(node.iter(include_text=True)):
        if child.is_element_node:
            strike(child, depth + 1)
        elif (child.text_content or "").strip():
            wrapper = node.parser.create_node("s")
            wrapper.insert_child(child.text_content or "")
            child.replace_with(wrapper)


def _striking_selectors(tree: LexborHTMLParser) -> list[str]:
    """Returns the plain selectors of the page's own rules that strike text out."""
    selectors = []
    for sheet in tree.tags("style"):
        for rule in sheet.text().split("}"):
            if "line-through" not in rule or not _LINE_THROUGH.search(rule):
                continue
            opening = rule.rpartition("{")[0].rpartition("*/")[2]
            selectors += [selector.strip() for selector in opening.split(",")]
    return list(filter(_PLAIN_SELECTOR.fullmatch, dict.fromkeys(selectors)))
