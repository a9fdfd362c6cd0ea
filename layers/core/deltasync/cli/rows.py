"""Rows on standard output: JSON Lines for programs, or text for people."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby

from deltasync.cli.spreadsheet import print_csv
from deltasync.cli.terminal import paint, print_json, safe_line, safe_text, tell, wants_json_lines
from deltasync.delta.change_lines import ChangeLine
from deltasync.delta.commit_diff import (
    FoldedRows,
    Lookup,
    PageDiff,
    RecordDiff,
    SectionDiff,
    diff_rows,
    is_section_text,
)
from deltasync.delta.excerpts import excerpt, marked, shortened
from deltasync.delta.word_diff import Span
from deltasync.model.row import Event, Row

_COLOURS = {
    "NEW": "green",
    "UPDATED": "yellow",
    "STATUS_CHANGE": "yellow",
    "MOVED": "cyan",
    "REMOVED": "red",
}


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


def describe_changes(
    rows: Iterable[Row], lookup: Lookup, events: Collection[str] = ()
) -> Iterator[str]:
    """Describe each changed section and record as a diff, under its commit's cursor.

    `events` keeps the diffs that have a row with one of them.
    """

    def is_wanted(row: Row) -> bool:
        return not events or row.event in events

    # A section needs all its rows, or text that only crossed a cut would show as changed.
    needed = (row for row in rows if is_wanted(row) or is_section_text(row))
    for name, commit in groupby(needed, key=_commit):
        blocks = _blocks(diff_rows(commit, lookup), is_wanted)
        if first := next(blocks, None):
            yield from (paint(name, "bold"), first)
            yield from blocks


def _blocks(
    diffs: Iterable[PageDiff | RecordDiff | FoldedRows], is_wanted: Callable[[Row], bool]
) -> Iterator[str]:
    for diff in diffs:
        if isinstance(diff, FoldedRows):
            yield paint(f"{diff.cause}: {diff.summary}", "dim")
        elif isinstance(diff, RecordDiff):
            yield _block(diff.event, diff.row, "\n".join(map(_change_line, diff.fields)))
        else:
            for section in diff.sections:
                if any(map(is_wanted, section.rows)):
                    yield _block(section.event, section.place, _section_text(section))


def _commit(row: Row) -> str:
    """Name a row's commit. The time is whole, so that `--at` finds this commit by it."""
    return f"cursor {row.cursor}  {row.committed_at or ''}".rstrip()


def _block(event: Event, place: Row, text: str) -> str:
    return f"{paint(event, _COLOURS[event])} {_place(place)}\n{_indent(text)}"


def _section_text(section: SectionDiff) -> str:
    if section.origin:
        return f"from {_place(section.origin)}"
    if section.event == "UPDATED":
        return "\n".join("".join(map(_span, spans)) for spans in excerpt(section.lines))
    whole = "\n".join(span.text for line in section.lines for span in line.spans)
    return paint(safe_text(whole), _COLOURS[section.event])


def _span(span: Span) -> str:
    """Show one span of a diff. Marks stand beside the colours, which not everyone can see."""
    text = safe_text(marked(span))
    if span.kind == "same":
        return text
    return paint(text, "red" if span.kind == "removed" else "green")


def _change_line(line: ChangeLine) -> str:
    sides = []
    if line.before is not None:
        sides.append(paint(safe_line(line.before), "red"))
    if line.after is not None:
        sides.append(paint(safe_line(line.after), "green"))
    values = " -> ".join(sides)
    if line.is_long_edit:
        spans = shortened(line.spans)
        values = "".join(_span(Span(kind, safe_line(text))) for kind, text in spans)
    note = paint(safe_line(f"({line.note})"), "dim") if line.note else ""
    return " ".join(filter(None, [f"{safe_line(line.path)}:", values, note]))


def _place(row: Row) -> str:
    section = paint(safe_line(" > ".join(row.headings) or row.section_path), "bold")
    if row.label:
        section = f"{paint(safe_line(row.label), 'bold')} {safe_line(row.section_path)}"
    url = paint(safe_line(row.source_url), "dim")
    return f"{section}  {url}".lstrip()


def _indent(text: str) -> str:
    """Indent every line, so that fetched text cannot pass for a row's heading."""
    return "    " + text.replace("\n", "\n    ")
