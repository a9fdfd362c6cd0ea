"""Finds the main content of a page, or what `select` names, and walks it."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from deltasync.errors import TextLimitReached
from deltasync.extract.blocks import Block, Heading
from deltasync.extract.html import inline
from deltasync.extract.html.boilerplate import BoilerplateRules, hint_for, is_title
from deltasync.extract.html.handlers import HANDLERS
from deltasync.extract.html.noscript import reveal_noscript
from deltasync.extract.html.parsing import ancestors, contains_tag, outermost, tag_ids
from deltasync.extract.html.pruning import prose_bytes
from deltasync.extract.html.shells import is_script_shell
from deltasync.extract.html.walker import Walker, WalkOptions, note_dropped
from deltasync.extract.html.walks import walk_everything, walk_main, walk_selection, walk_visible
from deltasync.extract.model import DroppedElement, ReadOptions

_LANDMARKS = 'main,[role="main"]'
_CONTENT_NAME = re.compile(
    r"(?:[a-z]+[-_])?main"
    r"|(?:(?:main|page|site|body|primary|docs?)[-_]?)?content(?:[-_]?(?:area|main|wrapper))?",
    re.IGNORECASE,
)
_H1 = tag_ids("h1")
_MAX_OUTSIDE_CHARS = 200
_MAX_THIN_MAIN_CHARS = 600
_MAX_BARE_MAIN_CHARS = 150
_MIN_OUTSIDE_PROSE_BYTES = 400
_THIN_MAIN_RATIO = 4
_MAX_TITLES = 2
_DROP_RULE = "`drop`"

Items = list[Block | Heading]


class HtmlContent(NamedTuple):
    """The elements that were read, why those, and what they gave."""

    roots: list[LexborNode]
    reason: str
    items: Items
    is_from_noscript: bool = False


class _Region(NamedTuple):
    """The elements to read, and why those."""

    roots: list[LexborNode]
    reason: str = ""
    in_main: bool = True  # the site's template lies outside them

    def with_items(self, items: Items) -> HtmlContent:
        return HtmlContent(self.roots, self.reason, items)


class _BoundedList(list[Block | Heading]):
    """A list that ends a trial walk as soon as it holds too much text."""

    def append(self, item: Block | Heading) -> None:
        # The new item is not counted, because a table of contents may still take it back.
        if _text_length(self) > _MAX_OUTSIDE_CHARS:
            raise TextLimitReached
        super().append(item)


class HtmlReader:
    """Reads the content of one parsed page. It notes what it leaves out in `dropped`, if given."""

    def __init__(
        self,
        tree: LexborHTMLParser,
        body: LexborNode,
        link_base: str | None,
        dropped: list[DroppedElement] | None,
    ) -> None:
        self._tree = tree
        self._body = body
        self._link_base = link_base
        self._dropped = dropped

    def drop(self, selectors: tuple[str, ...]) -> None:
        """Removes from the tree what the selectors match."""
        for selector in selectors:
            for node in outermost(self._tree.css(selector)):
                if self._dropped is not None:
                    note_dropped(self._dropped, node, f"{_DROP_RULE} {selector}")
                if node.tag in ("html", "body"):
                    # The body itself is still needed, so it is only emptied.
                    for child in list(self._body.iter(include_text=True)):
                        child.decompose()
                else:
                    node.decompose()

    def read(self, options: ReadOptions) -> HtmlContent:
        """Reads what the options ask for, with `<noscript>` if the page has little else."""
        noted = list(self._dropped or ())
        content = self._read_once(options)
        is_selected = bool(options.select and content.items)
        if is_selected or not reveal_noscript(self._body, content.items):
            return content
        self._forget_all_but(noted)
        content = self._read_once(options)
        reason = f"{content.reason}; its text is in <noscript>"
        return content._replace(reason=reason, is_from_noscript=True)

    def _read_once(self, options: ReadOptions) -> HtmlContent:
        if options.select:
            return self._read_selection(options.select, keep_all=options.keep == "all")
        if options.keep == "main":
            return self._read_main()
        # The footer of an empty shell is no more the page than it is under `keep: main`.
        noted = list(self._dropped or ())
        content = self._read_main()
        if is_script_shell(self._tree, content.items):
            return content
        self._forget_all_but(noted)
        region = _Region([self._body], "`keep` is `all`", in_main=False)
        return region.with_items(walk_visible(region.roots, self._link_base, self._dropped))

    def _read_selection(self, selectors: tuple[str, ...], keep_all: bool) -> HtmlContent:
        """Reads what the selectors match."""
        matches = self._tree.css(",".join(selectors))
        region = _Region(outermost(matches), "`select` names it")
        walk = walk_visible if keep_all else walk_selection
        items = walk(matches, self._link_base, self._dropped)
        if not items:
            return self._read_with_boilerplate(region)
        self._note_outside(region)
        return region.with_items(items)

    def _read_main(self) -> HtmlContent:
        """Reads the element that is marked or named as the main content, or else the body."""
        region = self._find_by_landmark() or self._find_by_name()
        noted = list(self._dropped or ())
        if region:
            items = self._walk(region)
            if items and self._is_thin(region, items):
                self._forget_all_but(noted)
                reason = "the main landmark holds little of the page's text"
                region = _Region([self._body], reason, in_main=False)
            elif items:
                self._note_outside(region)
                return region.with_items(self._title_above(region) + items)
            elif not _is_index(region) and not is_script_shell(self._tree, []):
                region = None  # an empty landmark, such as the target of a skip link
        if region is None:
            reason = "no element is marked as the main content"
            region = _Region([self._body], reason, in_main=False)

        items = [] if region.in_main else self._walk(region)
        if items:
            return region.with_items(items)
        if is_script_shell(self._tree, []) and not _is_index(region):
            return region.with_items([])
        return self._read_with_boilerplate(region)

    def _is_thin(self, region: _Region, items: Items) -> bool:
        """Whether the region has little text, while the rest of the body has much more prose."""
        length = _text_length(items)
        if length > _MAX_THIN_MAIN_CHARS or not region.in_main:
            return False
        least = max(_MIN_OUTSIDE_PROSE_BYTES, _THIN_MAIN_RATIO * length)
        if length > _MAX_BARE_MAIN_CHARS:
            # This spares the short pages of a manual a second walk.
            paragraphs = "".join([node.text() for node in self._tree.tags("p")])
            if len(paragraphs.encode()) <= least:
                return False
        return prose_bytes(self.read_body()) - prose_bytes(items) > least

    def _forget_all_but(self, noted: list[DroppedElement]) -> None:
        """Takes a reading that is not used out of the explanation."""
        if self._dropped is not None:
            self._dropped[:] = noted

    def read_body(self) -> Items:
        """Reads the whole body, and leaves no trace in the explanation."""
        return self._walk(_Region([self._body], in_main=False), explain=False)

    def _read_with_boilerplate(self, region: _Region) -> HtmlContent:
        """Reads a region again, after the rules have left nothing of it."""
        if self._dropped:
            by_user = [entry for entry in self._dropped if entry.rule.startswith(_DROP_RULE)]
            self._dropped[:] = by_user
        reason = f"{region.reason}; all of it looks like boilerplate, so all is kept"
        items = walk_everything(region.roots, self._link_base, self._dropped)
        return HtmlContent(region.roots, reason, items)

    def _walk(self, region: _Region, explain: bool = True) -> Items:
        """Reads the region without its boilerplate."""
        dropped = self._dropped if explain else None
        return walk_main(region.roots, region.in_main, self._link_base, dropped)

    def _find_by_landmark(self) -> _Region | None:
        visible = [node for node in self._body.css(_LANDMARKS) if "hidden" not in node.attributes]
        roots = outermost(visible)
        if not roots:
            return None
        return _Region(roots, "it is the page's main landmark", in_main=roots[0].tag != "body")

    def _find_by_name(self) -> _Region | None:
        """Finds an element around the title that is named as the content.

        It is judged by what lies outside it, which is the site's template. An edit to the
        content therefore cannot change the choice.
        """
        titles = [node for node in self._tree.tags("h1")[:_MAX_TITLES] if is_title(node)]
        if not titles:
            return None
        # What lies outside the outermost lies outside the others too, so only it is tried.
        node = next(filter(_has_content_name, reversed(ancestors(titles[-1]))), None)
        if node is None or not self._has_little_outside(node):
            return None
        reason = "it is named as the content, holds the title, and little lies outside it"
        return _Region([node], reason)

    def _has_little_outside(self, node: LexborNode) -> bool:
        """Whether the rest of the body has little text, and no subheading, code or table."""
        rules = BoilerplateRules(self._body, in_main=False)
        options = WalkOptions(HANDLERS, inline.styled, rules, self._link_base)
        options.skipped_id = node.mem_id
        walker = Walker(options)
        outside = _BoundedList()
        walker.out.items = outside
        try:
            walker.read(self._body)
        except TextLimitReached:
            return False
        if any(map(_is_structured, outside)):
            return False
        return _text_length(outside) <= _MAX_OUTSIDE_CHARS

    def _title_above(self, region: _Region) -> Items:
        """Reads the page's title, where a theme has set it outside the main content."""
        if any(contains_tag(root, _H1) for root in region.roots):
            return []
        headings = self._body.css("h1")
        titles = [node for node in headings if is_title(node) and not _in_template(node)]
        if len(titles) != 1:
            return []
        return self._walk(_Region(titles), explain=False)

    def _note_outside(self, region: _Region) -> None:
        """Notes, for the explanation, everything that lies beside the region."""
        if self._dropped is None:
            return
        parents = {}
        for root in region.roots:
            for parent in ancestors(root):
                if parent.tag != "html":
                    parents[parent.mem_id] = parent
        content_ids = {root.mem_id for root in region.roots} | parents.keys()
        for parent in reversed(parents.values()):
            for child in parent.iter(include_text=True):
                if child.mem_id not in content_ids and child.tag not in ("script", "style"):
                    note_dropped(self._dropped, child, "outside the main content")


def _is_index(region: _Region) -> bool:
    """Whether the main content has links. Links anywhere else may be only the template's."""
    return region.in_main and any(root.css_first("a[href]") is not None for root in region.roots)


def _is_structured(item: Block | Heading) -> bool:
    """Whether the item is a subheading, code or a table."""
    return item.level != 1 if isinstance(item, Heading) else bool(item.head)


def _text_length(items: Items) -> int:
    return sum(len(item.text) for item in items)


def _has_content_name(node: LexborNode) -> bool:
    if node.tag != "div":
        return node.tag == "article"
    names = [node.id or "", *(node.attributes.get("class") or "").split()]
    return any(map(_CONTENT_NAME.fullmatch, names))


def _in_template(node: LexborNode) -> bool:
    """Whether an element around the node is, or claims to be, something other than content."""
    for parent in ancestors(node):
        if parent.tag in ("nav", "aside", "footer", "header"):
            return True
        if parent.tag not in ("body", "html") and hint_for(parent, parent.attributes):
            return True
    return False
