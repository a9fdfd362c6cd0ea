"""Walks the main content once, and gathers its text. This is the hot path.

Boilerplate is stepped over and lexbor reads code whole, so most of a page's nodes never
reach Python.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import Block, MarkdownBuilder, collapse
from deltasync.extract.html.boilerplate import BoilerplateRules
from deltasync.extract.html.parsing import TEXT_ID, ancestors, describe, tag_ids
from deltasync.extract.limits import MAX_HTML_DEPTH, too_deep
from deltasync.extract.model import DroppedElement

# A handler returns None when it has dealt with the whole element. Otherwise the walk
# enters the element, and calls what was returned on leaving it.
Leave = Callable[[], None]
Handler = Callable[["Walker", LexborNode], Leave | None]

# Stands for <br> until white space is collapsed. The parser lets no NUL through.
LINE_BREAK = "\0"
_LOOKS_LIKE_MARKUP = re.compile(r"^(?=#{1,6} |```|~~~)", re.MULTILINE)
# These keep their own layout even as the root of a walk. Any other root is a plain container.
_STRUCTURED_ROOTS = ("pre", "table", "ul", "ol", "img", "h1", "h2", "h3", "h4", "h5", "h6")
# The elements that pruning may drop. Paragraphs and list items go only with what holds them.
_SPANNED = tag_ids(
    "div section article main aside header footer nav form ul ol dl figure figcaption table"
)
_SAMPLE_CHARS = 120
_MAX_INSPECTED_DEPTH = 40
_MAX_TOP_BLOCKS = 2
_SHORT_BLOCK_CHARS = 60


@dataclass(slots=True)
class ElementSpan:
    """An element, and the slice of the walk's items that it gave."""

    node: LexborNode
    start: int
    end: int


@dataclass
class WalkOptions:
    """What applies to the whole of one walk."""

    handlers: Mapping[int, Handler]  # by tag id
    default: Handler
    rules: BoilerplateRules | None  # None keeps all boilerplate
    link_base: str | None = None  # None leaves link targets out
    dropped: list[DroppedElement] | None = None  # None records no explanation
    skipped_id: int = 0  # the `mem_id` of an element to step over
    keeps_all: bool = False  # every visible word, and no hidden one, with no rules
    panel_labels: dict[int, str] = field(default_factory=dict)  # by `mem_id`

    def exempt_from_rules(self, nodes: Sequence[LexborNode]) -> None:
        """Keeps the rules from dropping these elements, or any element around them."""
        exempt_ids = {outer.mem_id for node in nodes for outer in (node, *ancestors(node))}

        def exempting(handler: Handler) -> Handler:
            def handle(walker: Walker, node: LexborNode) -> Leave | None:
                rules = self.rules
                if node.mem_id in exempt_ids:
                    self.rules = None
                leave = handler(walker, node)
                self.rules = rules
                return leave

            return handle

        self.handlers = {tag: exempting(handler) for tag, handler in self.handlers.items()}
        self.default = exempting(self.default)


class Walker:
    """Hands each element to its handler, and holds the state that handlers share."""

    def __init__(self, options: WalkOptions) -> None:
        self.options = options
        self._handlers = options.handlers
        self._default = options.default
        self.out = MarkdownBuilder()
        self.pending: list[str] = []  # the text of the paragraph so far
        self.spans: list[ElementSpan] = []  # each after those inside it
        self.numbers: list[int | None] = []  # of the next item in each open list
        self.callout_depth = 0  # headings inside a callout open no section
        self.toc_depth = 0
        self.flat = False  # gathering one line, for a cell or a heading
        self.plain = False  # and writing no inline Markdown in it
        self._depth = 0  # of the element that a handler was last given

    def read(self, root: LexborNode) -> None:
        """Reads `root` as content, whatever it is called."""
        if root.tag in _STRUCTURED_ROOTS:
            rules = self.options.rules
            self.options.rules = None  # so that the handler cannot drop the root itself
            leave = self._handlers[root.tag_id](self, root)
            self.options.rules = rules
        else:
            leave = self.flush
        if leave:
            self.walk(root, 0)
            leave()

    def walk(self, parent: LexborNode, depth: int) -> None:
        """Reads the children of `parent`."""
        # Handlers return before their children are walked. A level thus takes one stack
        # frame, which keeps our limit on depth within the interpreter's.
        if depth > MAX_HTML_DEPTH:
            raise too_deep(MAX_HTML_DEPTH)
        pending = self.pending
        node = parent.first_child
        while node is not None:
            text = node.text_content
            if text:
                if pending or not text.isspace():
                    pending.append(text)
            else:
                self._depth = depth
                tag = node.tag_id
                leave = self._handlers.get(tag, self._default)(self, node)
                if leave is nothing:
                    self.walk(node, depth + 1)
                elif leave and tag in _SPANNED and depth < _MAX_INSPECTED_DEPTH:
                    items = self.out.items
                    start = len(items)
                    self.walk(node, depth + 1)
                    leave()
                    # A table of contents may take an item back, which would shift a span in it.
                    if len(items) > start and not self.toc_depth:
                        self.spans.append(ElementSpan(node, start, len(items)))
                elif leave:
                    self.walk(node, depth + 1)
                    leave()
            node = node.next

    def flush(self) -> None:
        """Ends the paragraph."""
        pending = self.pending
        if not pending:
            return
        if self.flat:
            pending.append(" ")
            return
        text = " ".join("".join(pending).split())
        pending.clear()
        if LINE_BREAK in text:
            self._write_lines(text)
        elif text.startswith(("#", "```", "~~~")):
            self.out.paragraph(_escape_markup(text))
        elif text:
            self.out.paragraph(text)

    def leave_nested(self) -> None:
        """Ends a list item, a definition or a quotation."""
        self.flush()
        self.out.leave()

    def line(self, node: LexborNode, plain: bool = False) -> str:
        """Returns the element's content on one line. Do not call it while `flat` is set."""
        first = node.first_child
        if first is None or (first.tag_id == TEXT_ID and first.next is None):
            return collapse(node.text_lexbor())
        outer_pending = self.pending
        outer_depth = self._depth
        self.pending = []
        self.flat = True
        self.plain = plain
        self.walk(node, outer_depth)
        text = "".join(self.pending)
        self.pending = outer_pending
        self.flat = False
        self.plain = False
        self._depth = outer_depth
        return " ".join(text.replace(LINE_BREAK, " ").split())

    def drop(self, node: LexborNode, rule: str) -> None:
        """Notes, for the explanation, that a handler has left the element out."""
        if self.options.dropped is not None:
            note_dropped(self.options.dropped, node, rule)

    @property
    def may_inspect(self) -> bool:
        """Whether a rule may read the whole element. At every depth, that takes quadratic time."""
        return self._depth < _MAX_INSPECTED_DEPTH

    @property
    def at_top(self) -> bool:
        """Whether no heading and no more than a few words have been written."""
        items = self.out.items
        if len(items) > _MAX_TOP_BLOCKS:
            return False
        return all(
            isinstance(item, Block) and len(item.text) < _SHORT_BLOCK_CHARS for item in items
        )

    def _write_lines(self, text: str) -> None:
        """Writes text that has line breaks. Two in a row end a paragraph."""
        lines = [line.strip() for line in text.split(LINE_BREAK)]
        for part in "\n".join(lines).split("\n\n"):
            paragraph = part.strip()
            if paragraph:
                self.out.paragraph(_escape_markup(paragraph))


def note_dropped(dropped: list[DroppedElement], node: LexborNode, rule: str) -> None:
    """Adds the element to `dropped`, unless it has no text."""
    text = node.attributes.get("alt") if node.tag == "img" else node.text(separator=" ")
    sample = collapse(text or "")[:_SAMPLE_CHARS]
    if sample:
        dropped.append(DroppedElement(describe(node), rule, sample))


def nothing() -> None:
    """Does nothing. A handler returns it to have an element entered, with no step on leaving."""


def _escape_markup(text: str) -> str:
    """Puts a backslash before each line that Markdown would take for a heading or a fence."""
    return _LOOKS_LIKE_MARKUP.sub(r"\\", text)
