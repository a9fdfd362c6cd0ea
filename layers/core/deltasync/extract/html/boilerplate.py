"""Decides what is boilerplate. A name alone is never enough to drop prose: when in doubt, text stays."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import islice

from selectolax.lexbor import LexborNode

from deltasync.extract.html.class_hints import Hint, hint_of, hint_of_id
from deltasync.extract.html.parsing import contains_tag, next_element, tag_id, tag_ids

Attributes = Mapping[str, str | None]

HEADINGS = "h1,h2,h3,h4,h5,h6"
_HEADING_TAGS = frozenset(HEADINGS.split(","))
_A = tag_id("a")
_ANY_HEADING, _TOP_HEADINGS = tag_ids("h1 h2 h3 h4 h5 h6"), tag_ids("h1 h2")
_NEVER_IN_CONTROL, _NEVER_IN_BAR = tag_ids("h1 pre"), tag_ids("h1 h2 pre")
_NEVER_IN_SIDEBAR, _LINKS_AND_FORMS = tag_ids("article pre"), tag_ids("a form input")
_NEVER_UNPRINTED = tag_ids("h1 pre code table")
_FLOW_TAGS = _HEADING_TAGS | {"p", "pre"}
_READABLE_TAGS = frozenset(("p", "pre", "table", "li", "dd", "math"))
_BY_ROLE = {
    **dict.fromkeys(
        ("navigation", "search", "menu", "menubar", "toolbar", "doc-pagelist"), Hint.NAVIGATION
    ),
    **dict.fromkeys(("dialog", "alertdialog", "tooltip"), Hint.CONTROL),
    "banner": Hint.BANNER,
    "contentinfo": Hint.FOOTER,
    "complementary": Hint.SIDEBAR,
    "doc-toc": Hint.TOC,
    "tablist": Hint.TAB_STRIP,
    "note": Hint.CALLOUT,
}
_BY_TAG = {
    "nav": Hint.NAVIGATION,
    "footer": Hint.FOOTER,
    "header": Hint.BANNER,
    "aside": Hint.SIDEBAR,
}
_WEAK_HINTS = (Hint.POSSIBLE_MENU, Hint.PERMALINK)
_NOT_LETTERS = re.compile(r"[\W_]+")
_ASCII_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())
_INVISIBLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_PERMALINK_WORDS = re.compile(
    r"(?:perma(?:nent)? ?link|link to|anchor|section titled|direct link).*|link", re.I | re.S
)
_MAX_CONTROL_CHARS = 600
_MAX_PROSE_CHARS = 200  # text outside links that a piece of navigation may hold


def hint_for(node: LexborNode, attributes: Attributes) -> Hint | None:
    """What a container claims to be, by its role, class, tag or id."""
    if "role" in attributes and (role := attributes["role"] or "") in _BY_ROLE:
        return _BY_ROLE[role]
    hint = hint_of(names) if (names := attributes.get("class")) else None
    if hint is not None and hint not in _WEAK_HINTS:
        return hint
    name = attributes.get("id")
    if name and (by_id := hint_of_id(name)):
        return hint if _is_named_after_heading(node, name) else by_id
    return hint


def hint_for_landmark(node: LexborNode, attributes: Attributes) -> Hint:
    by_tag, named = _BY_TAG[node.tag or ""], hint_for(node, attributes)
    if named in (Hint.CONTROL, Hint.TAB_STRIP) or (
        named in (Hint.CALLOUT, Hint.TOC) and by_tag is Hint.SIDEBAR
    ):
        return named
    return by_tag


def is_hidden(node: LexborNode, attributes: Attributes) -> bool:
    """Hidden for good. Hidden paragraphs are a closed tab or a folded answer, one click from being read."""
    hidden = (
        ("hidden" in attributes and attributes["hidden"] != "until-found")
        or attributes.get("aria-hidden") == "true"
        or _INVISIBLE.search(attributes.get("style") or "")
    )
    if not hidden or attributes.get("role") in ("tabpanel", "region"):
        return False
    if hint_of(attributes.get("class") or "") is Hint.LABEL and "aria-hidden" in attributes:
        return False  # in plain sight: screen readers get the same words from the box's own label
    return not any(inner.tag in _READABLE_TAGS for inner in islice(node.traverse(), 1, None))


def is_permalink(node: LexborNode, attributes: Attributes, hint: Hint | None) -> bool:
    """A mark that links to its own place. A link with the same class around a heading's words is not one."""
    text = node.text_lexbor().strip()
    if hint is Hint.PERMALINK:
        return not count_letters(text) or bool(_PERMALINK_WORDS.fullmatch(text))
    return text in ("¶", "#", "§", "🔗", "↩", "↩︎") and "#" in (attributes.get("href") or "")


def count_letters(text: str) -> int:
    if text.isascii():
        return len(text.encode().translate(None, _ASCII_NOT_LETTERS))
    return len(_NOT_LETTERS.sub("", text))


def is_link(node: LexborNode) -> bool:
    return node.tag_id == _A and "href" in node.attrs


def link_letters(node: LexborNode) -> tuple[int, int]:
    """How many letters lie inside links, and how many outside."""
    linked = count_letters("".join([link.text() for link in node.css("a[href]")]))
    unread = count_letters(
        "".join([other.text() for other in node.css("script,style,select,button")])
    )
    return linked, max(0, count_letters(node.text()) - linked - unread)


def is_link_bar(node: LexborNode) -> bool:
    """Several links and next to nothing else."""
    if (
        node.first_child is None
        or contains_tag(node, _NEVER_IN_BAR)
        or len(node.css("a[href]")) < 3
    ):
        return False
    linked, plain = link_letters(node)
    return plain <= _MAX_PROSE_CHARS and linked >= 5 * plain


class BoilerplateRules:
    """Weighs an element's claim to be boilerplate against what it holds and where it stands."""

    def __init__(self, root: LexborNode, in_main: bool) -> None:
        self._root = root
        self.in_main = in_main

    def is_boilerplate(self, node: LexborNode, hint: Hint, at_top: bool) -> bool:
        if hint is Hint.LINE_NUMBERS:
            return not node.text().strip("0123456789 \t\n\xa0")
        if hint is Hint.CONTROL:
            return self._is_control(node)
        if hint is Hint.UNPRINTED:
            return (
                not contains_tag(node, _NEVER_UNPRINTED)
                and len(node.text().strip()) <= _MAX_PROSE_CHARS
            )
        if hint is Hint.NAVIGATION:
            return self._is_navigation(node)
        if hint is Hint.FOOTER:
            return self._is_footer(node)
        if hint is Hint.BANNER and at_top and not self._within_content(node):
            is_heading = self._holds_title(node) or node.css_first("div.title") is not None
            return not is_heading and (_is_declared(node) or self._is_brief(node))
        if hint is Hint.SIDEBAR and not self._within_content(node) and not _in_flow(node):
            return not self._holds_title(node) and not contains_tag(node, _NEVER_IN_SIDEBAR)
        if hint is Hint.BANNER:
            return not contains_tag(node, _ANY_HEADING) and self._is_mostly_links(node)
        return hint in (Hint.SIDEBAR, Hint.POSSIBLE_MENU) and (
            self._is_mostly_links(node) or _is_titled_navigation(node)
        )

    def _is_control(self, node: LexborNode) -> bool:
        if node.tag in ("a", "span"):
            return len(node.text()) <= _MAX_CONTROL_CHARS
        return not contains_tag(node, _NEVER_IN_CONTROL) and (
            _is_declared(node) or self._is_brief(node)
        )

    def _is_navigation(self, node: LexborNode) -> bool:
        if _is_declared(node):
            # An unclosed <nav> swallows the page.
            return not self._holds_title(node)
        if self.in_main:
            return self._is_mostly_links(node)
        return (
            not self._holds_title(node)
            and contains_tag(node, _LINKS_AND_FORMS)
            and self._is_brief(node)
        )

    def _is_footer(self, node: LexborNode) -> bool:
        if node.parent is not None and node.parent.tag in ("blockquote", "figure"):
            return False
        if (
            self._holds_title(node)
            or node.css_first('pre,[class*="footnote"],[role="doc-endnotes"]') is not None
        ):
            return False
        if _is_declared(node):
            return True
        return (
            self._is_mostly_links(node)
            if self.in_main
            else link_letters(node)[1] <= 3 * _MAX_CONTROL_CHARS
        )

    def _is_brief(self, node: LexborNode) -> bool:
        return len(node.text()) <= _MAX_CONTROL_CHARS or link_letters(node)[1] <= _MAX_CONTROL_CHARS

    def _is_mostly_links(self, node: LexborNode) -> bool:
        if (
            node.css_first("a[href]") is None
            or node.css_first("h1,pre,code,h2 a,h3 a,h4 a") is not None
        ):
            return False
        linked, plain = link_letters(node)
        return plain <= _MAX_PROSE_CHARS and (
            linked >= 2 * plain or node.css_first("a[accesskey]") is not None
        )

    def _within_content(self, node: LexborNode) -> bool:
        parent = node.parent
        while not self.in_main and parent is not None and parent.tag not in ("article", "section"):
            parent = parent.parent
        return parent is not None

    def _holds_title(self, node: LexborNode) -> bool:
        """Whether every top heading of the page is in there; a site's name, which links home, does not count."""
        if not contains_tag(node, _TOP_HEADINGS):
            return False
        inside = {inner.mem_id for inner in node.css("h1,h2")}
        if (
            self._first_h1 is not None
            and self._first_h1.mem_id not in inside
            and is_title(self._first_h1)
        ):
            return False  # the usual case, known without a search of the whole page
        return bool(self._titles) and self._titles <= inside

    @cached_property
    def _first_h1(self) -> LexborNode | None:
        return self._root.css_first("h1")

    @cached_property
    def _titles(self) -> set[int]:
        for tag in ("h1", "h2"):
            if titles := {heading.mem_id for heading in self._root.css(tag) if is_title(heading)}:
                return titles
        return set()


def is_title(heading: LexborNode) -> bool:
    link = next(filter(is_link, heading.traverse()), None)
    if link is None and heading.parent is not None and heading.parent.tag == "a":
        link = heading.parent
    if link is None or "#" in (link.attributes.get("href") or "#"):
        return bool(heading.text().strip())
    return count_letters(heading.text()) > count_letters(link.text())


def _is_declared(node: LexborNode) -> bool:
    """The author said so with a tag or a role, which is better evidence than a class."""
    return node.tag in _BY_TAG or node.attributes.get("role") in _BY_ROLE


def _is_titled_navigation(node: LexborNode) -> bool:
    """A declared sidebar with nothing in it but navigation and the headings above that."""
    if (
        not _is_declared(node)
        or node.css_first("nav") is None
        or contains_tag(node, _NEVER_IN_CONTROL)
    ):
        return False
    parts = node.css("nav:not(nav nav),:is(h2,h3,h4):not(nav *)")
    return count_letters(node.text()) <= sum(count_letters(part.text()) for part in parts)


def _in_flow(node: LexborNode) -> bool:
    """Standing between paragraphs, as a box in a book does."""
    before = node.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    after = next_element(node)
    return (
        before is not None
        and after is not None
        and before.tag in _FLOW_TAGS
        and after.tag != "footer"
    )


def _is_named_after_heading(node: LexborNode, name: str) -> bool:
    """Generators make ids from headings, so a section about navigation gets the id `navigation`."""
    if node.tag == "section" or "section" in (node.attributes.get("class") or "").split():
        return True
    heading = next((inner for inner in node.traverse() if inner.tag_id in _ANY_HEADING), None)
    if (
        heading is None
        or _NOT_LETTERS.sub("", name).lower() not in _NOT_LETTERS.sub("", heading.text()).lower()
    ):
        return False
    return not is_link_bar(node)
