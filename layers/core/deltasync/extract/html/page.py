"""Reads one HTML page: applies `drop` and `select`, or finds the main content, and walks it."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from deltasync.errors import SourceError
from deltasync.extract.blocks import Block, Heading, Reading
from deltasync.extract.html import inline
from deltasync.extract.html.blocked_pages import gate_of, is_shell
from deltasync.extract.html.boilerplate import Judge, hint_for, is_title
from deltasync.extract.html.elements import HANDLERS
from deltasync.extract.html.parsing import describe, holds, parse, tag_ids
from deltasync.extract.html.walker import Setting, Walker, note_dropped
from deltasync.extract.model import Dropped, ReadOptions
from deltasync.identity.urls import resolve

_LANDMARKS = 'main,[role="main"]'
_CONTENT_NAME = re.compile(
    r"(?:[a-z]+[-_])?main|(?:(?:main|page|site|body|primary|docs?)[-_]?)?content(?:[-_]?(?:area|main|wrapper))?",
    re.I,
)
_TITLE_AND_BASE, _H1 = tag_ids("title base"), tag_ids("h1")
_MAX_OUTSIDE_CHARS = 200
_MAX_GATE_BLOCKS = 20
_MAX_TITLES = 2
_REFRESHES = 'meta[http-equiv="refresh" i]'
_REFRESH = re.compile(r"""[\d.\s]*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)

Items = list[Block | Heading]


class _Main(NamedTuple):
    roots: list[LexborNode]
    reason: str
    is_narrow: bool = True  # the site's frame lies outside it


class _TooMuch(Exception):
    pass


class _Slight(list[Block | Heading]):
    """Ends a trial reading once it has failed. The last item is not counted: a table of contents may take it back."""

    def append(self, item: Block | Heading) -> None:
        if sum(len(earlier.text) for earlier in self) > _MAX_OUTSIDE_CHARS:
            raise _TooMuch
        super().append(item)


def read_html(
    source: bytes, url: str, options: ReadOptions, want_links: bool, explaining: bool
) -> Reading:
    tree = parse(source)
    title, base = _title_and_base(tree)
    reading = Reading([], title, _targets(tree) if want_links else [], base)
    if tree.body is None:
        reading.only_leads_on = True
        return reading
    link_base = (resolve(reading.base or "", url) or url) if options.links else None
    page = _Page(tree, tree.body, link_base, reading.dropped if explaining else None)
    page.drop(options.drop)
    main = page.select(options.select) if options.select else None
    main, reading.items = page.read(main)
    # A gate is judged on the whole page: a small selection beside a login box is not one.
    whole = (
        page.whole() if options.select and len(reading.items) < _MAX_GATE_BLOCKS else reading.items
    )
    reading.gate = gate_of(tree, reading.title, whole)
    reading.only_leads_on = not reading.items and tree.css_first(_REFRESHES) is not None
    if not reading.gate:
        _check_has_text(tree, reading, options)
    if explaining:
        reading.main, reading.reason = ", ".join(map(describe, main.roots[:10])), main.reason
    return reading


class _Page:
    def __init__(
        self,
        tree: LexborHTMLParser,
        body: LexborNode,
        link_base: str | None,
        dropped: list[Dropped] | None,
    ) -> None:
        self._tree, self._body, self._link_base, self._dropped = tree, body, link_base, dropped

    def select(self, selectors: tuple[str, ...]) -> _Main:
        return _Main(_outermost(self._tree.css(",".join(selectors))), "`select` names it")

    def drop(self, selectors: tuple[str, ...]) -> None:
        for selector in selectors:
            for node in _outermost(self._tree.css(selector)):
                if self._dropped is not None:
                    note_dropped(self._dropped, node, f"`drop` {selector}")
                for doomed in (
                    list(self._body.iter(True)) if node.tag in ("html", "body") else [node]
                ):
                    doomed.decompose()

    def read(self, selected: _Main | None) -> tuple[_Main, Items]:
        main = selected or self._by_landmark() or self._by_name()
        if main and (items := self.render(main)):
            self._note_outside(main)
            return main, items if selected else self._with_title(items, main)
        if main and not selected and not self._is_index(main) and not is_shell(self._tree, []):
            main = None  # an empty landmark, such as the target of a skip link, marks nothing
        main = main or _Main([self._body], "no element is marked as the main content", False)
        items = [] if main.is_narrow else self.render(main)
        if items or (not selected and is_shell(self._tree, items) and not self._is_index(main)):
            return main, items
        if self._dropped:
            self._dropped[:] = [entry for entry in self._dropped if entry.rule.startswith("`drop`")]
        reason = f"{main.reason}; all of it looks like furniture, so all is kept"
        return main._replace(reason=reason), self.render(main, keep_all=True)

    def render(self, main: _Main, keep_all: bool = False, quiet: bool = False) -> Items:
        setting = Setting(
            HANDLERS, inline.styled, None, self._link_base, None if quiet else self._dropped
        )
        walker = Walker(setting)
        for root in main.roots:
            setting.judge = None if keep_all else Judge(root, main.is_narrow)
            walker.read(root)
        return walker.out.items

    def whole(self) -> Items:
        """A trial reading of the body, which leaves no trace in the explanation."""
        return self.render(_Main([self._body], "", False), quiet=True)

    def _by_landmark(self) -> _Main | None:
        roots = _outermost(
            [node for node in self._body.css(_LANDMARKS) if "hidden" not in node.attributes]
        )
        if not roots:
            return None
        return _Main(roots, "it is the page's main landmark", roots[0].tag != "body")

    def _by_name(self) -> _Main | None:
        """The test is of what lies outside, which is the site's template: an edit to the content cannot flip it."""
        titles = [node for node in self._tree.tags("h1")[:_MAX_TITLES] if is_title(node)]
        named = filter(_is_content_name, reversed(_ancestors(titles[-1]) if titles else []))
        # Whatever lies outside the outermost lies outside the others too, so only that one is worth a trial.
        node = next(named, None)
        if node is None or not self._has_little_outside(node):
            return None
        return _Main(
            [node], "it is named as the content, holds the title, and little lies outside it"
        )

    def _has_little_outside(self, node: LexborNode) -> bool:
        judge = Judge(self._body, in_main=False)
        walker = Walker(
            Setting(HANDLERS, inline.styled, judge, self._link_base, skipped_id=node.mem_id)
        )
        outside = walker.out.items = _Slight()
        try:
            walker.read(self._body)
        except _TooMuch:
            return False
        is_slight = all(
            item.level == 1 if isinstance(item, Heading) else not item.head for item in outside
        )
        return is_slight and sum(len(item.text) for item in outside) <= _MAX_OUTSIDE_CHARS

    def _is_index(self, main: _Main) -> bool:
        """Links inside the main content are the page's own; links anywhere else may be a shell's frame."""
        return main.is_narrow and any(root.css_first("a[href]") is not None for root in main.roots)

    def _with_title(self, items: Items, main: _Main) -> Items:
        """Some themes set the page's title above the main landmark."""
        if any(holds(root, _H1) for root in main.roots):
            return items
        titles = [node for node in self._body.css("h1") if is_title(node) and not _in_frame(node)]
        return self.render(_Main(titles, ""), quiet=True) + items if len(titles) == 1 else items

    def _note_outside(self, main: _Main) -> None:
        if self._dropped is None:
            return
        kept = {root.mem_id for root in main.roots}
        path = {
            parent.mem_id: parent
            for root in main.roots
            for parent in _ancestors(root)
            if parent.tag != "html"
        }
        for parent in reversed(path.values()):
            for child in parent.iter(True):
                if (
                    child.mem_id not in kept
                    and child.mem_id not in path
                    and child.tag not in ("script", "style")
                ):
                    note_dropped(self._dropped, child, "outside the main content")


def _title_and_base(tree: LexborHTMLParser) -> tuple[str, str | None]:
    found = (
        [node for node in tree.head.iter() if node.tag_id in _TITLE_AND_BASE] if tree.head else []
    )
    titles = [node.text().strip() for node in found if node.tag == "title"]
    bases = [
        node.attributes["href"]
        for node in found
        if node.tag == "base" and "href" in node.attributes
    ]
    return titles[0] if titles else "", bases[0] if bases else None


def _is_content_name(node: LexborNode) -> bool:
    names = [node.id or "", *(node.attributes.get("class") or "").split()]
    return node.tag == "article" or (node.tag == "div" and any(map(_CONTENT_NAME.fullmatch, names)))


def _in_frame(node: LexborNode) -> bool:
    return any(
        parent.tag in ("nav", "aside", "footer", "header") or hint_for(parent, parent.attributes)
        for parent in _ancestors(node)
        if parent.tag not in ("body", "html")
    )


def _check_has_text(tree: LexborHTMLParser, reading: Reading, options: ReadOptions) -> None:
    if options.select:
        if not reading.items:
            raise SourceError(
                "select_no_match",
                f"`select` ({', '.join(options.select)}) matches no text on the page: "
                "see what the page holds now with `deltasync inspect`",
            )
    elif not reading.only_leads_on and is_shell(tree, reading.items):
        raise SourceError(
            "needs_scripts",
            "the page is an empty shell that scripts fill in, and scripts are not run: "
            "use a prerendered or Markdown version of it, or the data that it loads",
        )


def _ancestors(node: LexborNode) -> list[LexborNode]:
    found = []
    parent = node.parent
    while parent is not None and parent.is_element_node:
        found.append(parent)
        parent = parent.parent
    return found


def _outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    """Each node once, and none that lies inside another."""
    unique = {node.mem_id: node for node in nodes}
    if len(unique) < 2:
        return list(unique.values())
    return [
        node
        for node in unique.values()
        if not any(parent.mem_id in unique for parent in _ancestors(node))
    ]


def _targets(tree: LexborHTMLParser) -> list[str]:
    targets = []
    for node in tree.css(f"a[href],area[href],frame[src],iframe[src],{_REFRESHES}"):
        attributes = node.attributes
        if target := attributes.get("href") or attributes.get("src"):
            targets.append(target)
        elif refresh := _REFRESH.match(attributes.get("content") or ""):
            targets.append(refresh[1])
    return targets
