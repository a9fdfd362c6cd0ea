"""A parsed page, and what it says beside its records."""

import re

from selectolax.lexbor import LexborNode

from deltasync.extract.html.parsing import parse
from deltasync.extract.html.struck import mark_struck_text
from deltasync.records.content import RecordContent
from deltasync.records.errors import excerpt, truncated
from deltasync.records.html.selectors import Selector
from deltasync.records.html.values import attribute_of, base_url_of, text_of, values_at

_END_OF_PAGE = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
# Put after the page's text, it lands inside whatever elements are still open there.
_END_MARK = b"<!---->"
_COUNT = re.compile(r"\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d+")
_TOTAL_FOLLOWS = re.compile(r"\bof\b|/")


class HtmlPage:
    def __init__(self, content: RecordContent) -> None:
        text = content.text.open().read()
        self._has_end = _END_OF_PAGE.search(text) is not None
        source = text.encode() + _END_MARK
        self._tree = parse(source)
        mark_struck_text(self._tree, source)
        assert self._tree.root
        self.root = self._tree.root
        self.base_url = base_url_of(self._tree, content.url)

    def select(self, css: str) -> list[LexborNode]:
        """Return the elements that a selector picks, each once."""
        return list({node.mem_id: node for node in self._tree.css(css)}.values())

    def describe(self) -> str:
        """Quote the page's title or first words, by which an error page is known."""
        title = self._tree.css_first("title") or self._tree.css_first("h1") or self.root
        return excerpt(text_of(title))

    def check_closed(self, element: LexborNode) -> None:
        """Fail if the page breaks off inside an element that holds records."""
        if self._has_end or element.tag == "body":
            return
        node: LexborNode | None = self.root
        while node is not None:
            if node.mem_id == element.mem_id:
                raise truncated(f"the page breaks off inside its <{element.tag}>")
            node = node.last_child

    def count_at(self, selector: str) -> str | None:
        """Return the number in a text such as `1,204 firms` or `1 to 20 of 1,204`."""
        values = values_at(Selector.parse(selector), self.root, self.base_url)
        if not values:
            return None
        numbers = _COUNT.findall(_TOTAL_FOLLOWS.split(values[0])[-1])
        return re.sub(r"\D", "", numbers[0]) if len(numbers) == 1 else values[0]

    def link_at(self, selector: str) -> str | None:
        """Return the target of a link that is not disabled, or the attribute that is asked for."""
        css, attribute = Selector.parse(selector)
        attribute = attribute or "href"
        for element in self.select(css or "html"):
            holder = next(
                (node for node in element.traverse() if attribute in node.attributes), None
            )
            if holder is not None and not _is_disabled(holder):
                return attribute_of(holder, attribute, self.base_url)
        return None


def _is_disabled(link: LexborNode) -> bool:
    """Tell the link that a last page shows, greyed out, in place of one to a next page."""
    for element in filter(None, (link, link.parent)):
        attributes = element.attributes
        if "disabled" in attributes or attributes.get("aria-disabled") == "true":
            return True
        if any(name.endswith("disabled") for name in (attributes.get("class") or "").split()):
            return True
    return False
