"""The one walk over the main content, and the text that it gathers. This is the hot path.

Boilerplate is stepped over and code is read by lexbor whole, so most of a page's nodes never reach Python.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import Block, MarkdownBuilder, collapse
from deltasync.extract.html.boilerplate import BoilerplateRules
from deltasync.extract.html.parsing import TEXT_ID, describe
from deltasync.extract.limits import MAX_HTML_DEPTH, too_deep
from deltasync.extract.model import DroppedElement

# A handler returns None when it has dealt with the whole element. Otherwise the walk enters the element, and calls
# what was returned on leaving it.
Leave = Callable[[], None]
Handler = Callable[["Walker", LexborNode], Leave | None]

LINE_BREAK = (
    "\0"  # the parser lets no NUL through, so it can stand for <br> until white space is collapsed
)
_LOOKS_LIKE_MARKUP = re.compile(r"^(?=#{1,6} |```|~~~)", re.MULTILINE)
_SAMPLE_CHARS = 120
_MAX_INSPECTED_DEPTH = 40


@dataclass
class WalkOptions:
    """What holds for the whole of one walk."""

    handlers: Mapping[int, Handler]
    default: Handler
    rules: BoilerplateRules | None  # None keeps all boilerplate
    link_base: str | None = None  # None leaves link targets out
    dropped: list[DroppedElement] | None = None
    skipped_id: int = 0
    panel_labels: dict[int, str] = field(default_factory=dict)


class Walker:
    def __init__(self, options: WalkOptions) -> None:
        self.options = options
        self._handlers, self._default = options.handlers, options.default
        self.out = MarkdownBuilder()
        self.pending: list[str] = []  # the paragraph so far
        self.numbers: list[int | None] = []
        self.callout_depth = (
            0  # above 0 inside admonitions and the like, whose headings open no section
        )
        self.toc_depth = 0
        self.flat = False  # gathering one line, for a cell or a heading
        self.plain = False  # and without inline Markdown
        self._depth = 0  # of the element that a handler was last given

    def read(self, root: LexborNode) -> None:
        """Reads `root` as content, whatever it is called."""
        if root.tag in ("pre", "table", "ul", "ol", "img", "h1", "h2", "h3", "h4", "h5", "h6"):
            rules, self.options.rules = self.options.rules, None
            leave = self.options.handlers[root.tag_id](self, root)
            self.options.rules = rules
        else:
            leave = self.flush
        if leave:
            self.walk(root, 0)
            leave()

    def walk(self, parent: LexborNode, depth: int) -> None:
        # One frame a level, and none for the handlers, keeps our limit on depth within the interpreter's.
        if depth > MAX_HTML_DEPTH:
            raise too_deep(MAX_HTML_DEPTH)
        run, node = self.pending, parent.first_child
        while node is not None:
            if text := node.text_content:
                if run or not text.isspace():
                    run.append(text)
            else:
                self._depth = depth
                if leave := self._handlers.get(node.tag_id, self._default)(self, node):
                    self.walk(node, depth + 1)
                    if leave is not nothing:
                        leave()
            node = node.next

    def flush(self) -> None:
        """Ends the paragraph."""
        run = self.pending
        if not run:
            return
        if self.flat:
            run.append(" ")
            return
        text = " ".join("".join(run).split())
        run.clear()
        if LINE_BREAK in text:
            for part in "\n".join([line.strip() for line in text.split(LINE_BREAK)]).split("\n\n"):
                if part := part.strip():
                    self.out.paragraph(_LOOKS_LIKE_MARKUP.sub(r"\\", part))
        elif text:
            self.out.paragraph(
                _LOOKS_LIKE_MARKUP.sub(r"\\", text)
                if text.startswith(("#", "```", "~~~"))
                else text
            )

    def leave_nested(self) -> None:
        self.flush()
        self.out.leave()

    def line(self, node: LexborNode, plain: bool = False) -> str:
        """The element's content on one line. Handlers do not call this again while `flat` is set."""
        only = node.first_child
        if only is None or (only.tag_id == TEXT_ID and only.next is None):
            return collapse(node.text_lexbor())
        outer, self.pending, self.flat, self.plain = self.pending, [], True, plain
        self.walk(node, depth := self._depth)
        text = "".join(self.pending)
        self.pending, self.flat, self.plain, self._depth = outer, False, False, depth
        return " ".join(text.replace(LINE_BREAK, " ").split())

    def drop(self, node: LexborNode, rule: str) -> None:
        if self.options.dropped is not None:
            note_dropped(self.options.dropped, node, rule)

    @property
    def may_inspect(self) -> bool:
        """Weighing an element reads all of it, so weighing at every depth would take quadratic time."""
        return self._depth < _MAX_INSPECTED_DEPTH

    @property
    def at_top(self) -> bool:
        """Whether no heading and no more than a few words have been written."""
        items = self.out.items
        return len(items) < 3 and all(
            isinstance(item, Block) and len(item.text) < 60 for item in items
        )


def note_dropped(dropped: list[DroppedElement], node: LexborNode, rule: str) -> None:
    if sample := collapse(node.text(separator=" "))[:_SAMPLE_CHARS]:
        dropped.append(DroppedElement(describe(node), rule, sample))


def nothing() -> None:
    """For elements that need nothing done on leaving."""
