"""Rows on standard output: JSON Lines for programs, or text for people."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from deltasync.cli.spreadsheet import print_csv
from deltasync.cli.terminal import paint, print_json, safe_line, safe_text, tell, wants_json_lines
from deltasync.delta.change_lines import ChangeLine, change_lines
from deltasync.delta.word_diff import Span, word_diff
from deltasync.model.row import CAUSE_WORDS, Cause, Row

_CONTEXT_CHARS = 80
_COLOURS = {
    "NEW": "green",
    "UPDATED": "yellow",
    "STATUS_CHANGE": "yellow",
    "MOVED": "cyan",
    "REMOVED": "red",
}

Lookup = Callable[[str], Row]


def print_rows(
    rows: Iterable[Row], form: str | None, describe: Callable[[Iterable[Row]], Iterator[str]]
) -> None:
    if form == "csv":
        print_csv(rows)
        return
    if wants_json_lines(form):
        for row in rows:
            print_json(row)
        return
    empty = True
    for block in describe(rows):
        print(block, end="\n\n")
        empty = False
    if empty:
        tell("No rows. If you expected some, check --store and --stream.")


def describe_snapshot(rows: Iterable[Row]) -> Iterator[str]:
    for row in rows:
        yield f"{_place(row)}\n{_indent(safe_text(row.text or ''))}"


def describe_events(rows: Iterable[Row]) -> Iterator[str]:
    for row in rows:
        cause = f" ({row.cause})" if row.cause else ""
        yield f"{_commit(row)}  {row.event}{cause} {_place(row)}"


def describe_changes(rows: Iterable[Row], lookup: Lookup) -> Iterator[str]:
    """Describe each change as a diff. A SUPERSEDED row is shown as the old side of the row that replaces it."""
    for name, commit in groupby(rows, key=_commit):
        yield paint(name, "bold")
        folded: Counter[Cause] = Counter()
        moved_records = 0  # A list under a new URL would bury its real changes.
        for row in commit:
            if row.cause:
                folded[row.cause] += row.event != "SUPERSEDED"
            elif row.event == "MOVED" and row.record is not None:
                moved_records += 1
            elif row.event != "SUPERSEDED":
                heading = f"{paint(row.event, _COLOURS[row.event])} {_place(row)}"
                yield f"{heading}\n{_indent(_change(row, lookup))}"
        for cause, count in folded.items():
            yield paint(f"{cause}: {count:,} chunk(s) {CAUSE_WORDS[cause]}", "dim")
        if moved_records:
            yield paint(f"MOVED: {moved_records:,} record(s) are as before, under a new URL", "dim")


def _commit(row: Row) -> str:
    """Name a row's commit. The time is whole, so that `--at` finds this commit by it."""
    return f"cursor {row.cursor}  {row.committed_at or ''}".rstrip()


def _change(row: Row, lookup: Lookup) -> str:
    if row.changes:
        return "\n".join(map(_change_line, change_lines(row.changes)))
    if row.deleted:
        text = lookup(row.chunk_id).text if row.record is None else _value(row.record)
        return paint(safe_text(text or ""), "red")
    if row.replaces is None:
        return paint(safe_text(row.text or ""), "green")
    old = lookup(row.replaces)
    if row.event == "MOVED":
        return f"from {_place(old)}"
    spans = word_diff(old.text or "", row.text or "")
    return "".join(
        _span(span, first=n == 0, last=n == len(spans) - 1) for n, span in enumerate(spans)
    )


def _span(span: Span, *, first: bool, last: bool) -> str:
    """Show one span of a diff. Git's word-diff marks stand beside the colours, which not everyone can see."""
    if span.kind == "removed":
        return paint(f"[-{safe_text(span.text)}-]", "red")
    if span.kind == "added":
        return paint(f"{{+{safe_text(span.text)}+}}", "green")
    if len(span.text) <= 3 * _CONTEXT_CHARS:
        return safe_text(span.text)
    head = "" if first else span.text[:_CONTEXT_CHARS].rsplit(" ", 1)[0] + " "
    tail = "" if last else " " + span.text[-_CONTEXT_CHARS:].split(" ", 1)[-1]
    return safe_text(head) + paint("[...]", "dim") + safe_text(tail)


def _change_line(line: ChangeLine) -> str:
    sides = []
    if line.before is not None:
        sides.append(paint(safe_line(line.before), "red"))
    if line.after is not None:
        sides.append(paint(safe_line(line.after), "green"))
    note = paint(safe_line(f"({line.note})"), "dim") if line.note else ""
    return " ".join(filter(None, [f"{safe_line(line.path)}:", " -> ".join(sides), note]))


def _value(value: object) -> str:
    return safe_line(json.dumps(value, ensure_ascii=False))


def _place(row: Row) -> str:
    section = paint(safe_line(" > ".join(row.headings) or row.section_path), "bold")
    if row.label:
        section = f"{paint(safe_line(row.label), 'bold')} {safe_line(row.section_path)}"
    url = paint(safe_line(row.source_url), "dim")
    return f"{section}  {url}".lstrip()


def _indent(text: str) -> str:
    """Indent every line, so that fetched text cannot pass for a row's heading."""
    return "    " + text.replace("\n", "\n    ")
