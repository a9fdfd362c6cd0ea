"""Drops the boilerplate that can be told only once the whole page has been read.

The walk leaves a list of blocks, and the span of that list which each element gave. The
article is the smallest element that holds most of the prose. It is never used to narrow
the page: what lies beside it goes only if it is named as boilerplate, or is a block of links.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate, islice

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import Block, Heading
from deltasync.extract.html.boilerplate import in_flow
from deltasync.extract.html.class_hints import SIDE_BLOCKS, Hint
from deltasync.extract.html.images import is_photo_caption
from deltasync.extract.html.link_density import letter_counts
from deltasync.extract.html.parsing import ancestors, child_elements, contains_tag, tag_ids
from deltasync.extract.html.prices import has_price
from deltasync.extract.html.walker import ElementSpan, Walker

Items = list[Block | Heading]

# Text is measured in UTF-8 bytes, so that a Chinese sentence weighs about as much as an English one.
_MIN_PARAGRAPH_BYTES = 90
_MIN_ARTICLE_BYTES = 600
_MIN_PROSE_BYTES = 300
_ARTICLE_SHARE = 0.7
_MAX_NAMED_SHARE = 0.3
_TEMPLATE_HINTS = (Hint.SIDEBAR, Hint.FOOTER, Hint.NAVIGATION)
_MIN_SIDEBAR_LINKS = 2
_MIN_TEASERS = 3
_MAX_TITLE_NODES = 8
_SUBHEADINGS = ("h2", "h3", "h4")
_TEXT_TAGS = ("p", "pre", "h1", *_SUBHEADINGS)
_LINKED_HEADINGS = ":is(h2,h3,h4,h5,h6) a[href]:not([href^='#']),a[href] :is(h2,h3,h4,h5,h6)"
_DOWNLOADS = "a[download]," + ",".join(
    f'a[href$=".{extension}" i]'
    for extension in ["pdf", "docx", "xlsx", "csv", "zip", "gz", "exe", "msi", "dmg"]
)
_FIELDS = tag_ids("input select button")
_CONTROLS = tag_ids("a form input button iframe")
_DISCUSSION_TYPE = re.compile(r"DiscussionForumPosting|QAPage")
_DISCUSSION_NAME = re.compile(r"forum|thread|discussion|question", re.IGNORECASE)


def prune(walker: Walker, hints: Mapping[int, Hint]) -> Items:
    """Returns the items of a finished walk, without the boilerplate that is left among them.

    `hints` has, by `mem_id`, what the elements that the walk kept claim to be.
    """
    if not walker.spans:
        return walker.out.items
    page = _Page(walker, hints)
    if hints:
        page.drop_comments()
        page.drop_named_blocks()
    page.drop_blocks_beside_article()
    return page.kept_items()


def prose_bytes(items: Items) -> int:
    """Returns the size of the paragraphs, code and tables, without headings and short lines."""
    return sum(map(_prose_bytes, items))


class _Page:
    """The blocks of one page, and how much prose is left in each span of them."""

    def __init__(self, walker: Walker, hints: Mapping[int, Hint]) -> None:
        items = walker.out.items
        spans = walker.spans
        self._walker = walker
        self._items = items
        self._spans = spans
        self._hints = hints
        self._named = [span for span in reversed(spans) if span.node.mem_id in hints]
        self._is_dropped = [False] * len(items)
        self._has_dropped = False
        self._weights = list(map(_prose_bytes, items))
        self._prose_before = [0, *accumulate(self._weights)]

    def kept_items(self) -> Items:
        if not self._has_dropped:
            return self._items
        pairs = zip(self._items, self._is_dropped, strict=True)
        return [item for item, is_dropped in pairs if not is_dropped]

    def drop_comments(self) -> None:
        """Drops comments that follow an article. Their own size plays no part, since it grows."""
        for span in self._named_as(Hint.COMMENTS):
            follows_article = self._prose_before[span.start] >= _MIN_ARTICLE_BYTES
            if follows_article and not self._holds_title(span):
                if not self._has_dropped and _is_discussion(span.node):
                    break
                self._drop(span, Hint.COMMENTS.value)
            elif self._prose(span):
                break  # the comments are the content
        self._recount()

    def drop_named_blocks(self) -> None:
        """Drops what is named as boilerplate, unless it is a large part of the page."""
        if self._page_prose < _MIN_PROSE_BYTES:
            return
        limit = _MAX_NAMED_SHARE * self._page_prose
        # The cards of a listing share a name, and are weighed together.
        prose_by_name: Counter[str] = Counter()
        for span in self._named_as(*SIDE_BLOCKS, Hint.SIDEBAR):
            prose_by_name[_name(span.node)] += self._prose(span)
        for span in self._named_as(*SIDE_BLOCKS, Hint.SIDEBAR):
            hint = self._hints[span.node.mem_id]
            is_small = prose_by_name[_name(span.node)] <= limit
            if is_small and not self._is_protected(span) and self._bears_out(span, hint):
                self._drop(span, hint.value)
        self._recount()

    def drop_blocks_beside_article(self) -> None:
        """Drops sidebars, forms and blocks of links that lie outside the article."""
        article = self._find_article()
        if article is None:
            return
        for span in reversed(self._spans):
            is_beside = span.end <= article.start or span.start >= article.end
            if is_beside and not self._is_dropped[span.start]:
                rule = self._rule_beside(span, article)
                if rule and not self._is_protected(span):
                    self._drop(span, rule)

    def _bears_out(self, span: ElementSpan, hint: Hint) -> bool:
        """Whether the span holds what a block of that name would."""
        node = span.node
        if hint is Hint.FILTERS:
            return contains_tag(node, _FIELDS) and not self._prose(span)
        if hint is Hint.RELATED:
            return contains_tag(node, _CONTROLS) or not self._prose(span)
        if has_price(self._text(span)):
            return False
        if hint is Hint.SIDEBAR:
            return _is_sidebar(node)
        if hint is Hint.FORM:
            return node.css_first('textarea,input[type="email"]') is not None
        if hint is Hint.CAPTION:
            return is_photo_caption(node)
        if hint is Hint.SHARING:
            return contains_tag(node, _CONTROLS) and not self._prose(span)
        if hint is Hint.PROMOTION:
            return contains_tag(node, _CONTROLS) or not self._prose(span)
        return hint in (Hint.BYLINE, Hint.OVERLAY)

    def _find_article(self) -> ElementSpan | None:
        """Returns the smallest element with most of the prose, or None on a page with little."""
        least = max(_ARTICLE_SHARE * self._page_prose, _MIN_ARTICLE_BYTES)
        before = self._prose_before
        for span in self._spans:
            holds_most = before[span.end] - before[span.start] >= least
            if holds_most and span.end - span.start > 1 and not _is_part_of_text(span.node):
                return span
        return None

    def _rule_beside(self, span: ElementSpan, article: ElementSpan) -> str | None:
        """Names the rule that drops an element beside the article, if one does."""
        node = span.node
        hint = self._hints.get(node.mem_id)
        if hint in _TEMPLATE_HINTS and _is_sidebar(node):
            return f"{hint.value} beside the article"
        text = self._text(span)
        if has_price(text) or node.css_first(_DOWNLOADS) is not None:
            return None
        if node.tag == "form" and not self._prose(span):
            return "form beside the article"
        if len(text) > self._prose(article) or node.css_first("a[href]") is None:
            return None
        if len(node.css(_LINKED_HEADINGS)) >= _MIN_TEASERS:
            return "teasers beside the article"
        letters = letter_counts(node)
        if letters.linked > letters.unlinked:
            return "links beside the article"
        return None

    def _named_as(self, *hints: Hint) -> Iterator[ElementSpan]:
        """Yields the spans with these hints that are still there, the outer before the inner."""
        spans = [span for span in self._named if self._hints[span.node.mem_id] in hints]
        for span in sorted(spans, key=lambda span: span.start):
            if not self._is_dropped[span.start]:
                yield span

    def _is_protected(self, span: ElementSpan) -> bool:
        """Whether the span has the page's title, code or a table."""
        items = self._items[span.start : span.end]
        has_frame = any(isinstance(item, Block) and item.head for item in items)
        return has_frame or self._holds_title(span)

    def _holds_title(self, span: ElementSpan) -> bool:
        items = self._items[span.start : span.end]
        return any(isinstance(item, Heading) and item.level == 1 for item in items)

    def _text(self, span: ElementSpan) -> str:
        return " ".join([item.text for item in self._items[span.start : span.end]])

    @property
    def _page_prose(self) -> int:
        return self._prose_before[-1]

    def _prose(self, span: ElementSpan) -> int:
        return self._prose_before[span.end] - self._prose_before[span.start]

    def _drop(self, span: ElementSpan, rule: str) -> None:
        self._walker.drop(span.node, rule)
        self._has_dropped = True
        for index in range(span.start, span.end):
            self._is_dropped[index] = True
            self._weights[index] = 0

    def _recount(self) -> None:
        if self._has_dropped:
            self._prose_before = [0, *accumulate(self._weights)]


def _name(node: LexborNode) -> str:
    """Returns the tag and the first class, which elements of one kind share."""
    classes = (node.attributes.get("class") or "").split()
    return ".".join([node.tag or "", *classes[:1]])


def _prose_bytes(item: Block | Heading) -> int:
    """Returns the size of a paragraph, code or table, and 0 for a heading or a short line."""
    if isinstance(item, Heading):
        return 0
    text = item.text
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return size if size >= _MIN_PARAGRAPH_BYTES else 0


def _is_sidebar(node: LexborNode) -> bool:
    """Whether the element has links, and is no box of facts within a text."""
    if in_flow(node) or any(outer.tag == "article" for outer in ancestors(node)):
        return False
    return len(node.css("a[href]")) >= _MIN_SIDEBAR_LINKS


def _is_part_of_text(node: LexborNode) -> bool:
    """Whether the element is a list or a section of a longer text, however much of it it holds."""
    if node.tag in ("ul", "ol", "dl", "table") or node.parent is None:
        return True
    is_in_section = bool(node.parent.id) and _starts_with_heading(node.parent)
    if is_in_section or node.parent.tag in ("li", "dd"):
        return True
    is_titled = _starts_with_heading(node)
    for sibling in child_elements(node.parent):
        if sibling.tag in _TEXT_TAGS:
            return True
        is_twin = sibling.mem_id != node.mem_id and sibling.tag == node.tag
        if is_twin and is_titled and _starts_with_heading(sibling):
            return True
    return False


def _starts_with_heading(node: LexborNode) -> bool:
    return any(inner.tag in _SUBHEADINGS for inner in islice(node.traverse(), _MAX_TITLE_NODES))


def _is_discussion(comments: LexborNode) -> bool:
    """Whether the page says that it is a forum's thread, where the replies are the content."""
    around = ancestors(comments)
    for node in around:
        if _DISCUSSION_NAME.search(f"{node.id} {node.attributes.get('class')}"):
            return True
    for node in around[-1].css('[itemtype],script[type="application/ld+json"]'):
        if _DISCUSSION_TYPE.search(node.attributes.get("itemtype") or node.text()):
            return True
    return False
