"""Shortens a diff to its changes and their surroundings, and writes it as plain text."""

from collections.abc import Iterable, Iterator, Sequence

from deltasync.delta.text_diff import DiffLine
from deltasync.delta.word_diff import Span, tokens

OMISSION = "[...]"
CONTEXT_CHARS = 80


def near_changes(lines: Sequence[DiffLine], context_lines: int = 1) -> list[bool]:
    """Returns whether to show each line: a change, a line near one, or the header of a table that is shown.

    Blank lines, rules and fences do not count as context.
    """
    counted = [at for at, line in enumerate(lines) if _counts(line)]
    shown = [False] * len(lines)
    for rank, at in enumerate(counted):
        if lines[at].kind != "same":
            first = counted[max(rank - context_lines, 0)]
            last = counted[min(rank + context_lines, len(counted) - 1)]
            shown[first : last + 1] = [True] * (last + 1 - first)
    header_at = None
    for at, line in enumerate(lines):
        if line.role == "header":
            header_at = at
        elif line.role in ("rule", "row") and shown[at] and header_at is not None:
            shown[header_at : header_at + 2] = [True, True]
    return shown


def excerpt(
    lines: Sequence[DiffLine], context_lines: int = 1, context_chars: int = CONTEXT_CHARS
) -> list[list[Span]]:
    """Returns the spans of each line near a change. `OMISSION` stands for the unchanged text left out."""
    kept: list[list[Span]] = []
    omission = [Span("same", OMISSION)]
    for line, is_shown in zip(lines, near_changes(lines, context_lines), strict=True):
        if is_shown:
            kept.append(shortened(line.spans, context_chars))
        elif _counts(line) and kept[-1:] != [omission]:
            kept.append(omission)
    return kept


def shortened(spans: Sequence[Span], context_chars: int = CONTEXT_CHARS) -> list[Span]:
    """Cuts the middle out of each long unchanged span, between words."""
    short = []
    for at, span in enumerate(spans):
        if span.kind != "same" or len(span.text) <= 3 * context_chars:
            short.append(span)
            continue
        words = tokens(span.text)
        is_alone = len(spans) == 1
        head = "".join(_take(words, context_chars)) if at > 0 or is_alone else ""
        is_last = at == len(spans) - 1
        tail = "" if is_last else "".join(list(_take(words[::-1], context_chars))[::-1])
        parts = [head.rstrip(), OMISSION, tail.lstrip()]
        short.append(Span("same", " ".join(filter(None, parts))))
    return short


def marked(span: Span) -> str:
    """Returns a span's text in the marks of git's word diff: `[-gone-]` and `{+come+}`."""
    if span.kind == "same" or not span.text:
        return span.text
    return f"[-{span.text}-]" if span.kind == "removed" else f"{{+{span.text}+}}"


def marked_text(lines: Iterable[Sequence[Span]]) -> str:
    """Returns an excerpt as plain text with marks."""
    return "\n".join("".join(map(marked, spans)) for spans in lines)


def _counts(line: DiffLine) -> bool:
    is_frame = line.role in ("blank", "rule", "opening", "closing")
    return not is_frame or line.kind == "edited"


def _take(words: Iterable[str], max_chars: int) -> Iterator[str]:
    for word in words:
        max_chars -= len(word)
        if max_chars < 0:
            return
        yield word
