"""Shortens a diff to its changes and their surroundings, and writes it as plain text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from deltasync.delta.markdown_lines import TABLE_ROLES
from deltasync.delta.text_diff import DiffLine
from deltasync.delta.word_diff import Span, tokens

OMISSION = "[...]"
ONLY_SPACING = "(only the spacing, or the cuts between chunks, changed)"
CONTEXT_CHARS = 80


def near_changes(lines: Sequence[DiffLine], context_lines: int = 1) -> list[bool]:
    """Returns whether to show each line: a change, a line near one, or the header of a table that is shown.

    Blank lines, rules and fences do not count as context, and context never reaches across a gap.
    """
    starts = [at for at, line in enumerate(lines) if line.follows_gap]
    shown: list[bool] = []
    for start, end in pairwise([0, *starts, len(lines)]):
        shown += _near_changes(lines[start:end], context_lines)
    header_at = None
    for at, line in enumerate(lines):
        if line.role == "header":
            header_at = at
        if line.role in TABLE_ROLES and shown[at] and header_at is not None:
            shown[header_at : header_at + 2] = [True, True]
    return shown


def excerpt(
    lines: Sequence[DiffLine], context_lines: int = 1, context_chars: int = CONTEXT_CHARS
) -> list[list[Span]]:
    """Returns the spans of each line near a change. `OMISSION` stands for the unchanged text left out."""
    shown = near_changes(lines, context_lines)
    if lines and not any(shown):
        return [[Span("same", ONLY_SPACING)]]
    kept: list[list[Span]] = []
    omission = [Span("same", OMISSION)]
    for line, is_shown in zip(lines, shown, strict=True):
        is_omitted = _counts(line) and not is_shown
        if (is_omitted or line.follows_gap) and kept[-1:] != [omission]:
            kept.append(omission)
        if is_shown:
            # A row is known by its first cells.
            kept.append(shortened(line.spans, context_chars, keep_start=line.role == "row"))
    return kept


def shortened(
    spans: Sequence[Span], context_chars: int = CONTEXT_CHARS, keep_start: bool = False
) -> list[Span]:
    """Cuts each long unchanged span down to the words beside a change."""
    short = []
    for at, span in enumerate(spans):
        if span.kind != "same" or len(span.text) <= 3 * context_chars:
            short.append(span)
            continue
        words = tokens(span.text)
        has_head = at > 0 or keep_start or len(spans) == 1
        has_tail = at < len(spans) - 1
        head = "".join(_take(words, context_chars)) if has_head else ""
        tail = "".join(list(_take(words[::-1], context_chars))[::-1]) if has_tail else ""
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


def _near_changes(lines: Sequence[DiffLine], context_lines: int) -> list[bool]:
    counted = [at for at, line in enumerate(lines) if _counts(line)]
    shown = [False] * len(lines)
    for rank, at in enumerate(counted):
        if lines[at].kind != "same":
            first = counted[max(rank - context_lines, 0)]
            last = counted[min(rank + context_lines, len(counted) - 1)]
            shown[first : last + 1] = [True] * (last + 1 - first)
    return shown


def _counts(line: DiffLine) -> bool:
    """Whether a line is worth showing as a change or as context."""
    is_blank = not any(span.text.strip() for span in line.spans)
    is_frame = line.role in ("rule", "opening", "closing")
    return not is_blank and not (is_frame and line.kind == "same")


def _take(words: Iterable[str], max_chars: int) -> Iterator[str]:
    for word in words:
        max_chars -= len(word)
        if max_chars < 0:
            return
        yield word
