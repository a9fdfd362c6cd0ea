"""The one walk over the main content, and the text that it gathers. This is the hot path.

Furniture is stepped over and code is read by lexbor whole, so most of a page's nodes never reach Python.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import Block, Writer, collapse
from deltasync.extract.html.boilerplate import Judge
from deltasync.extract.html.parsing import TEXT_ID, describe
from deltasync.extract.limits import MAX_HTML_DEPTH, too_deep
from deltasync.extract.model import Dropped

# A handler returns None when it has dealt with the whole element. Otherwise the walk enters the element, and calls
# what was returned on leaving it.
Leave = Callable[[], None]
Handler = Callable[["Walker", LexborNode], Leave | None]

LINE_BREAK = (
    "\0"  # the parser lets no NUL through, so it can stand for <br> until white space is collapsed
)
_LOOKS_LIKE_MARKUP = re.compile(r"^(?=#{1,6} |```|~~~)", re.MULTILINE)
_SAMPLE_CHARS = 120
_MAX_WEIGHED_DEPTH = 40


@dataclass
class Setting:
    """What holds for the whole of one walk."""

    handlers: Mapping[int, Handler]
    default: Handler
    judge: Judge | None  # None keeps all furniture
    link_base: str | None = None  # None leaves link targets out
    dropped: list[Dropped] | None = None
    skipped_id: int = 0
    panel_labels: dict[int, str] = field(default_factory=dict)


class Walker:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self._handlers, self._default = setting.handlers, setting.default
        self.out = Writer()
        self.run: list[str] = []  # the paragraph so far
        self.numbers: list[int | None] = []
        self.boxed = 0  # above 0 inside admonitions and the like, whose headings open no section
        self.in_toc = 0
        self.flat = False  # gathering one line, for a cell or a heading
        self.plain = False  # and without inline Markdown
        self._depth = 0  # of the element that a handler was last given

    def read(self, root: LexborNode) -> None:
        """Reads `root` as content, whatever it is called."""
        if root.tag in ("pre", "table", "ul", "ol", "img", "h1", "h2", "h3", "h4", "h5", "h6"):
            judge, self.setting.judge = self.setting.judge, None
            leave = self.setting.handlers[root.tag_id](self, root)
            self.setting.judge = judge
        else:
            leave = self.flush
        if leave:
            self.walk(root, 0)
            leave()

    def walk(self, parent: LexborNode, depth: int) -> None:
        # One frame a level, and none for the handlers, keeps our limit on depth within the interpreter's.
        if depth > MAX_HTML_DEPTH:
            raise too_deep(MAX_HTML_DEPTH)
        run, node = self.run, parent.first_child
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
        run = self.run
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
        outer, self.run, self.flat, self.plain = self.run, [], True, plain
        self.walk(node, depth := self._depth)
        text = "".join(self.run)
        self.run, self.flat, self.plain, self._depth = outer, False, False, depth
        return " ".join(text.replace(LINE_BREAK, " ").split())

    def drop(self, node: LexborNode, rule: str) -> None:
        if self.setting.dropped is not None:
            note_dropped(self.setting.dropped, node, rule)

    @property
    def may_weigh(self) -> bool:
        """Weighing an element reads all of it, so weighing at every depth would take quadratic time."""
        return self._depth < _MAX_WEIGHED_DEPTH

    @property
    def at_top(self) -> bool:
        """Whether no heading and no more than a few words have been written."""
        items = self.out.items
        return len(items) < 3 and all(
            isinstance(item, Block) and len(item.text) < 60 for item in items
        )


def note_dropped(dropped: list[Dropped], node: LexborNode, rule: str) -> None:
    if sample := collapse(node.text(separator=" "))[:_SAMPLE_CHARS]:
        dropped.append(Dropped(describe(node), rule, sample))


def nothing() -> None:
    """For elements that need nothing done on leaving."""
