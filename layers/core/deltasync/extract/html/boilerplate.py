"""Decides what is boilerplate.

A name alone is never enough to drop prose. When in doubt, text stays.
"""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import islice

from selectolax.lexbor import LexborNode

from deltasync.extract.html.class_hints import SIDE_BLOCKS, Hint, hint_of, hint_of_id
from deltasync.extract.html.link_density import (
    MAX_PROSE_CHARS,
    NOT_LETTERS,
    count_letters,
    is_link,
    is_link_bar,
    is_mostly_links,
    letter_counts,
)
from deltasync.extract.html.parsing import contains_tag, next_element, tag_id, tag_ids
from deltasync.extract.html.short_text import READABLE_TAGS, SHORT_TEXT_RULES

Attributes = Mapping[str, str | None]

HEADINGS = "h1,h2,h3,h4,h5,h6"
_HEADING_TAGS = frozenset(HEADINGS.split(","))
_SECTION = tag_id("section")
_ANY_HEADING = tag_ids("h1 h2 h3 h4 h5 h6")
_TOP_HEADINGS = tag_ids("h1 h2")
_LINKS_AND_FORMS = tag_ids("a form input")
_NEVER_IN_CONTROL = tag_ids("h1 pre")
_NEVER_IN_SIDEBAR = tag_ids("article pre")
_NEVER_UNPRINTED = tag_ids("h1 pre code table")
_FLOW_TAGS = _HEADING_TAGS | {"p", "pre"}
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
_WEAK_HINTS = (
    Hint.POSSIBLE_MENU,
    Hint.PERMALINK,
    Hint.STAMP,
    Hint.BUTTON,
    Hint.HIDDEN,
    Hint.COMMENTS,
    *SIDE_BLOCKS,
)
_MENU_HINTS = (Hint.POSSIBLE_MENU, Hint.RELATED, Hint.SHARING)
_INVISIBLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_PERMALINK_WORDS = re.compile(
    r"(?:perma(?:nent)? ?link|link to|anchor|section titled|direct link).*|link", re.I | re.S
)
_MAX_CONTROL_CHARS = 600
_MAX_FOOTER_LETTERS = 1800


def hint_for(node: LexborNode, attributes: Attributes) -> Hint | None:
    """Returns what a container claims to be, by its role, class or id."""
    role = attributes.get("role")
    if role and role in _BY_ROLE:
        return _BY_ROLE[role]
    classes = attributes.get("class")
    by_class = hint_of(classes) if classes else None
    if by_class is not None and by_class not in _WEAK_HINTS:
        return by_class
    element_id = attributes.get("id")
    if not element_id or node.tag_id == _SECTION or "section" in (classes or "").split():
        return by_class  # a section's id is made from its heading
    by_id = hint_of_id(element_id)
    if by_id and not _is_named_after_heading(node, element_id):
        return by_id
    return by_class


def hint_for_landmark(node: LexborNode, attributes: Attributes) -> Hint:
    """Returns what a nav, footer, header or aside claims to be. Few names outrank the tag."""
    by_tag = _BY_TAG[node.tag or ""]
    by_name = hint_for(node, attributes)
    if by_name in (Hint.CONTROL, Hint.TAB_STRIP):
        return by_name
    if by_tag is Hint.SIDEBAR and by_name in (Hint.CALLOUT, Hint.TOC):
        return by_name
    return by_tag


def is_invisible(attributes: Attributes) -> bool:
    """Whether the attributes hide an element from the eye, and not only from screen readers."""
    if "hidden" in attributes and attributes["hidden"] != "until-found":
        return True
    return _INVISIBLE.search(attributes.get("style") or "") is not None


def is_hidden(node: LexborNode, attributes: Attributes) -> bool:
    """Whether the element is permanently hidden.

    Hidden paragraphs are not: they are a closed tab or a folded answer, one click from view.
    """
    is_marked_hidden = is_invisible(attributes) or attributes.get("aria-hidden") == "true"
    if not is_marked_hidden or attributes.get("role") in ("tabpanel", "region"):
        return False
    if hint_of(attributes.get("class") or "") is Hint.LABEL and "aria-hidden" in attributes:
        return False  # in plain sight: screen readers get the same words from the box's own label
    descendants = islice(node.traverse(), 1, None)
    return not any(inner.tag in READABLE_TAGS for inner in descendants)


def is_permalink(node: LexborNode, attributes: Attributes, hint: Hint | None) -> bool:
    """Whether the element is a mark that links to its own place, and holds no heading's words."""
    text = node.text_lexbor().strip()
    if hint is Hint.PERMALINK:
        return not count_letters(text) or bool(_PERMALINK_WORDS.fullmatch(text))
    return text in ("¶", "#", "§", "🔗", "↩", "↩︎") and "#" in (attributes.get("href") or "")


class BoilerplateRules:
    """Checks an element's hint against what the element holds and where it stands."""

    def __init__(self, root: LexborNode, in_main: bool) -> None:
        self._root = root
        self.in_main = in_main
        # By `mem_id`, the hints of elements that were kept. Pruning judges them again.
        self.kept_hints: dict[int, Hint] = {}

    def is_boilerplate(self, node: LexborNode, hint: Hint, at_top: bool) -> bool:
        """Whether to drop the element. `at_top` says that next to nothing comes before it."""
        if self._confirms(node, hint, at_top):
            return True
        self.kept_hints[node.mem_id] = hint
        return False

    def _confirms(self, node: LexborNode, hint: Hint, at_top: bool) -> bool:
        if hint in SHORT_TEXT_RULES:
            return SHORT_TEXT_RULES[hint](node)
        if hint is Hint.LINE_NUMBERS:
            return not node.text().strip("0123456789 \t\n\xa0")
        if hint is Hint.CONTROL:
            return _is_control(node)
        if hint is Hint.UNPRINTED:
            return _is_unprinted_note(node)
        if hint is Hint.NAVIGATION:
            return self._is_navigation(node)
        if hint is Hint.FOOTER:
            return self._is_footer(node)
        if hint is Hint.BANNER:
            return self._is_banner(node, at_top)
        if hint is Hint.SIDEBAR:
            return self._is_sidebar(node)
        return hint in _MENU_HINTS and _is_menu(node)

    def _is_navigation(self, node: LexborNode) -> bool:
        if _is_declared(node):
            return not self._holds_title(node)  # an unclosed <nav> swallows the page
        if self.in_main:
            return is_mostly_links(node)
        if self._holds_title(node):
            return False
        return contains_tag(node, _LINKS_AND_FORMS) and _is_brief(node)

    def _is_footer(self, node: LexborNode) -> bool:
        is_attribution = node.parent is not None and node.parent.tag in ("blockquote", "figure")
        if is_attribution or self._holds_title(node):
            return False
        if node.css_first('pre,[class*="footnote"],[role="doc-endnotes"]') is not None:
            return False
        if _is_declared(node):
            return True
        if self.in_main:
            return is_mostly_links(node)
        return letter_counts(node).unlinked <= _MAX_FOOTER_LETTERS

    def _is_banner(self, node: LexborNode, at_top: bool) -> bool:
        if not at_top or self._within_content(node):
            return not contains_tag(node, _ANY_HEADING) and is_mostly_links(node)
        is_heading = self._holds_title(node) or node.css_first("div.title") is not None
        return not is_heading and (_is_declared(node) or _is_brief(node))

    def _is_sidebar(self, node: LexborNode) -> bool:
        if self._within_content(node) or in_flow(node):
            return _is_menu(node)
        return not self._holds_title(node) and not contains_tag(node, _NEVER_IN_SIDEBAR)

    def _within_content(self, node: LexborNode) -> bool:
        """Whether the element is inside the main content, an article or a section."""
        parent = node.parent
        while not self.in_main and parent is not None and parent.tag not in ("article", "section"):
            parent = parent.parent
        return parent is not None

    def _holds_title(self, node: LexborNode) -> bool:
        """Whether the element holds every top heading of the page."""
        if not contains_tag(node, _TOP_HEADINGS):
            return False
        inside = {inner.mem_id for inner in node.css("h1,h2") if is_title(inner)}
        if not inside:
            return False  # such as a banner with the site's name
        first = self._first_h1
        if first is not None and first.mem_id not in inside and is_title(first):
            return False  # the usual case, known without a search of the whole page
        return bool(self._titles) and self._titles <= inside

    @cached_property
    def _first_h1(self) -> LexborNode | None:
        return self._root.css_first("h1")

    @cached_property
    def _titles(self) -> set[int]:
        for tag in ("h1", "h2"):
            titles = {heading.mem_id for heading in self._root.css(tag) if is_title(heading)}
            if titles:
                return titles
        return set()


def is_title(heading: LexborNode) -> bool:
    """Whether the heading has words of its own. A site's name, which links home, has none."""
    link = next(filter(is_link, heading.traverse()), None)
    if link is None and heading.parent is not None and heading.parent.tag == "a":
        link = heading.parent
    if link is None or "#" in (link.attributes.get("href") or "#"):
        return bool(heading.text().strip())
    return count_letters(heading.text()) > count_letters(link.text())


def _is_declared(node: LexborNode) -> bool:
    """Whether the hint comes from a tag or a role, which is better evidence than a class."""
    return node.tag in _BY_TAG or node.attributes.get("role") in _BY_ROLE


def _is_control(node: LexborNode) -> bool:
    if node.tag in ("a", "span"):
        return len(node.text()) <= _MAX_CONTROL_CHARS
    if contains_tag(node, _NEVER_IN_CONTROL):
        return False
    return _is_declared(node) or _is_brief(node)


def _is_unprinted_note(node: LexborNode) -> bool:
    if contains_tag(node, _NEVER_UNPRINTED):
        return False
    return len(node.text().strip()) <= MAX_PROSE_CHARS


def _is_brief(node: LexborNode) -> bool:
    if len(node.text()) <= _MAX_CONTROL_CHARS:
        return True
    return letter_counts(node).unlinked <= _MAX_CONTROL_CHARS


def _is_menu(node: LexborNode) -> bool:
    return is_mostly_links(node) or _is_titled_navigation(node)


def _is_titled_navigation(node: LexborNode) -> bool:
    """Whether a declared sidebar holds only navigation and the headings above that."""
    if not _is_declared(node) or node.css_first("nav") is None:
        return False
    if contains_tag(node, _NEVER_IN_CONTROL):
        return False
    parts = node.css("nav:not(nav nav),:is(h2,h3,h4):not(nav *)")
    return count_letters(node.text()) <= sum(count_letters(part.text()) for part in parts)


def in_flow(node: LexborNode) -> bool:
    """Whether the element stands between paragraphs, as a box in a book does."""
    before = node.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    after = next_element(node)
    if before is None or after is None:
        return False
    return before.tag in _FLOW_TAGS and after.tag != "footer"


def _is_named_after_heading(node: LexborNode, element_id: str) -> bool:
    """Whether the id was made from a heading, as `navigation` is for a section on that subject."""
    heading = next((inner for inner in node.traverse() if inner.tag_id in _ANY_HEADING), None)
    if heading is None:
        return False
    id_letters = NOT_LETTERS.sub("", element_id).lower()
    heading_letters = NOT_LETTERS.sub("", heading.text()).lower()
    return id_letters in heading_letters and not is_link_bar(node)
