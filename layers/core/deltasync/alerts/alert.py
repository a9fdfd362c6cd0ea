"""What every alert offers its targets, and how one is cut to a target's size."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

from deltasync.alerts.inert import inert, inert_url, one_line
from deltasync.delta.word_diff import tokens
from deltasync.model.base import Model

JSON_TEXT_CHARS = 4000  # what Slack and Mattermost take in one message
INDENT = "    "


class AlertLine(NamedTuple):
    text: str
    url: str = ""


class Detail(NamedTuple):
    """How much is shown of each entry, below its heading."""

    lines: int
    line_chars: int


FULL_DETAIL = Detail(lines=40, line_chars=1000)
_DETAILS = (FULL_DETAIL, Detail(12, 400), Detail(4, 200))
_HEADINGS_ONLY = Detail(0, 80)


class AlertEntry(NamedTuple):
    heading: AlertLine
    lines: Sequence[AlertLine]
    omitted_lines: int = 0
    group: AlertLine | None = None  # a line above the first of a run of entries that share it


class Alert(Model):
    """A digest or a report of trouble."""

    stream: str
    cursor: int
    title: str  # it holds no fetched text

    @abstractmethod
    def entries(self) -> list[AlertEntry]: ...

    @abstractmethod
    def footer(self, shown: int) -> list[str]:
        """Returns the last lines of a text that has room for this many entries."""

    def pointer_to_rest(self, left_out: int, command: str) -> list[str]:
        stream = "" if self.stream == "default" else f" --stream {self.stream}"
        return [f"{left_out:,} more not shown. See: {command}{stream}"] if left_out else []

    def body(self, fits: Callable[[str], bool], *, for_chat: bool = True) -> str:
        """Returns the fullest text that fits. Detail goes first, and then the last entries."""
        entries = self.entries()

        def text(shown: int, detail: Detail) -> str:
            lines = _lines(entries[:shown], detail, for_chat)
            return "\n".join([*lines, *self.footer(shown)])

        for detail in _DETAILS:
            whole = text(len(entries), detail)
            if fits(whole):
                return whole
        for detail in (_DETAILS[-1], _HEADINGS_ONLY):
            texts = (text(shown, detail) for shown in range(1, len(entries) + 1))
            fitting = list(takewhile(fits, texts))
            if fitting:
                return fitting[-1]
        return text(0, _HEADINGS_ONLY)

    def payload(self) -> dict[str, Any]:
        """Returns the JSON form. Only its `text` is inert, and `mrkdwn` tells Slack that this is plain."""
        heading = f"{self.title}\n"
        body = self.body(lambda text: len(heading + text) <= JSON_TEXT_CHARS)
        return self.to_json() | {"text": heading + body, "mrkdwn": False}


def source_line(words: str, source: str) -> AlertLine:
    """Names a source after some words. One that is named by its URL stays a link."""
    is_url = source.startswith(("http://", "https://"))
    return AlertLine(words, source) if is_url else AlertLine(f"{words} {source}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def clipped(text: str, max_chars: int) -> str:
    """Cuts a long text short, between words unless that would lose half of what fits."""
    if len(text) <= max_chars:
        return text
    ends = accumulate(map(len, tokens(text[: max_chars + 1])))
    end = max(takewhile(lambda end: end < max_chars, ends), default=0)
    return text[: end if end > max_chars // 2 else max_chars - 1].rstrip() + "…"


def _lines(entries: Sequence[AlertEntry], detail: Detail, for_chat: bool) -> Iterator[str]:
    """Fetched text starts no line but an indented one, so it can pass for no heading, of ours or of Markdown."""

    def written(line: AlertLine) -> str:
        text = clipped(one_line(line.text), detail.line_chars)
        parts = (inert(text), inert_url(line.url)) if for_chat else (text, one_line(line.url))
        return "  ".join(filter(None, parts))

    group = None
    for entry in entries:
        if entry.group and entry.group != group:
            yield written(entry.group)
        group = entry.group
        yield written(entry.heading)
        shown = entry.lines[: detail.lines]
        yield from (INDENT + written(line) for line in shown)
        left_out = len(entry.lines) - len(shown) + entry.omitted_lines
        if shown and left_out:
            yield f"{INDENT}and {counted(left_out, 'more line')}"
