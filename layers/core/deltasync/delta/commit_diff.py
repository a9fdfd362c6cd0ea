"""Turns rows into what changed, by page and by record. The terminal, the page, alerts and agents all show this.

    for diff in diff_rows(client.changes(after), client.chunk):
        match diff:
            case PageDiff():  # diff.url, and diff.sections, each with its `lines`
            case RecordDiff():  # diff.name, and diff.fields
            case FoldedRows():  # diff.summary

Text is compared only when `lines` is read, so listing and counting are cheap.
`delta.excerpts` shortens a diff, and writes it as text. All text in a diff is fetched text: escape it for its medium.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal
from urllib.parse import quote

from deltasync.delta.change_lines import ChangeLine, change_lines, record_lines
from deltasync.delta.pairing import section_of
from deltasync.delta.renames import find_renames
from deltasync.delta.section_text import diff_chunks
from deltasync.delta.text_diff import DiffLine
from deltasync.delta.word_diff import Span, word_diff
from deltasync.identity.ids import key_text
from deltasync.model.row import CAUSE_WORDS, Cause, Event, Row

Lookup = Callable[[str], Row]  # from a chunk id to the row on which it arrived, as `Client.chunk`
FoldReason = Cause | Literal["MOVED"]


@dataclass(frozen=True)
class SectionDiff:
    """What one commit did to the text under one heading.

    All the chunks that left are compared with all that arrived. The section's other chunks are the
    same on both sides, and are left out.
    """

    rows: list[Row]
    lookup: Lookup

    @property
    def event(self) -> Event:
        """NEW if text only came, REMOVED if it only went, MOVED if it came from `origin`, or else UPDATED."""
        events = {row.event for row in self.rows}
        return events.pop() if len(events) == 1 else "UPDATED"

    @property
    def path(self) -> str:
        return section_of(self.rows[0].section_path)

    @cached_property
    def place(self) -> Row:
        """A row with the section's title, headings and anchor, which a deleted row lacks."""
        first = self.rows[0]
        return self.lookup(first.chunk_id) if first.deleted else first

    @property
    def name(self) -> str:
        """The trail of headings. It is empty for the text above a page's first heading."""
        return _trail(self.place)

    @property
    def link(self) -> str:
        """The page's URL, with the section's anchor if it has one."""
        return deep_link(self.rows[0])

    @cached_property
    def origin(self) -> Row | None:
        """Where moved text was before."""
        replaced = self.rows[0].replaces
        return self.lookup(replaced) if replaced and self.event == "MOVED" else None

    @cached_property
    def lines(self) -> list[DiffLine]:
        """The text, with what was removed and added. Moved text has no lines.

        If the heading changed too, it is the first line.
        """
        if self.event == "MOVED":
            return []
        ids = [row.chunk_id if row.deleted else row.replaces for row in self.rows]
        old = [self.lookup(chunk_id) for chunk_id in ids if chunk_id]
        lines = diff_chunks(old, [row for row in self.rows if not row.deleted])
        if old and section_of(old[0].section_path) != self.path:
            heading = DiffLine("prose", "edited", word_diff(_trail(old[0]), self.name))
            return [heading, DiffLine("blank", "same", [Span("same", "")]), *lines]
        return lines


@dataclass(frozen=True)
class PageDiff:
    """What one commit did to one page: its sections in the page's order, and then those that went."""

    cursor: int
    source: str
    url: str
    sections: list[SectionDiff]

    @property
    def title(self) -> str | None:
        return self.sections[0].place.title

    @property
    def name(self) -> str:
        return self.title or self.url

    @property
    def events(self) -> set[Event]:
        return {section.event for section in self.sections}


@dataclass(frozen=True)
class RecordDiff:
    """What one commit did to one record. `row.changes` and `row.record` have the values as data."""

    row: Row

    @property
    def cursor(self) -> int:
        return self.row.cursor

    @property
    def source(self) -> str:
        return self.row.source

    @property
    def url(self) -> str:
        return self.row.source_url

    @property
    def event(self) -> Event:
        return self.row.event

    @property
    def events(self) -> set[Event]:
        return {self.event}

    @property
    def key(self) -> str:
        """The key's values as a JSON array, which `history` takes."""
        return self.row.section_path

    @property
    def name(self) -> str:
        """The label, or else the key's values."""
        return self.row.label or key_text(self.key)

    @cached_property
    def fields(self) -> list[ChangeLine]:
        """The values that changed. For a record that came or went, all its values."""
        if self.event in ("NEW", "REMOVED"):
            return list(record_lines(self.row.record or {}, is_removed=self.row.deleted))
        return list(change_lines(self.row.changes or ()))


@dataclass(frozen=True)
class FoldedRows:
    """The rows of one commit that have one `cause`, or its moved records. They are only counted."""

    cursor: int
    cause: FoldReason
    count: int

    @property
    def summary(self) -> str:
        if self.cause == "MOVED":
            subject = "record is" if self.count == 1 else "records are"
            return f"{self.count:,} {subject} as before, under a new URL"
        noun = "chunk" if self.count == 1 else "chunks"
        return f"{self.count:,} {noun} {CAUSE_WORDS[self.cause]}"


def diff_rows(rows: Iterable[Row], lookup: Lookup) -> Iterator[PageDiff | RecordDiff | FoldedRows]:
    """Yields the changes of each commit in the log's order, and then its folded rows.

    Give all the rows of a page, and filter the result: an edit is often an UPDATED row together with
    a NEW or REMOVED one, and either alone shows text as changed that only crossed a cut.
    """
    for cursor, commit in groupby(rows, key=lambda row: row.cursor):
        folded: Counter[FoldReason] = Counter()
        for (url, is_record), group in groupby(_news(commit, folded), key=_subject):
            if is_record:
                yield from (RecordDiff(row) for row in group)
            else:
                page = list(group)
                yield PageDiff(cursor, page[0].source, url, _sections(page, lookup))
        yield from (FoldedRows(cursor, cause, count) for cause, count in folded.items())


def is_section_text(row: Row) -> bool:
    """Whether a row goes into a `SectionDiff`."""
    return not _is_record(row) and not row.cause


def deep_link(row: Row) -> str:
    """Returns the URL of a row's page, with its section's anchor if it has one."""
    return f"{row.source_url}#{quote(row.anchor, safe='/:=')}" if row.anchor else row.source_url


def _news(rows: Iterable[Row], folded: Counter[FoldReason]) -> Iterator[Row]:
    """Yields the rows to show, and counts in `folded` those that are no news."""
    for row in rows:
        if row.event == "SUPERSEDED":
            continue  # it is the old side of the row that replaces it
        if row.cause:
            folded[row.cause] += 1
        elif row.event == "MOVED" and row.record is not None:
            folded["MOVED"] += 1  # a list under a new URL would bury its real changes
        else:
            yield row


def _subject(row: Row) -> tuple[str, bool]:
    return row.source_url, _is_record(row)


def _is_record(row: Row) -> bool:
    return row.record is not None or row.changes is not None


def _sections(rows: list[Row], lookup: Lookup) -> list[SectionDiff]:
    groups: defaultdict[tuple[str, bool], list[Row]] = defaultdict(list)
    for row in rows:
        groups[section_of(row.section_path), row.event == "MOVED"].append(row)
    return _with_renames([SectionDiff(group, lookup) for group in groups.values()], lookup)


def _with_renames(sections: list[SectionDiff], lookup: Lookup) -> list[SectionDiff]:
    """Merges each section that went into the new one that has much the same text."""
    removed = [at for at, section in enumerate(sections) if section.event == "REMOVED"]
    added = [at for at, section in enumerate(sections) if section.event == "NEW"]
    if not removed or not added:
        return sections
    old_texts = [_text(lookup(row.chunk_id) for row in sections[at].rows) for at in removed]
    new_texts = [_text(sections[at].rows) for at in added]
    kept = dict(enumerate(sections))
    for new_rank, old_rank in find_renames(old_texts, new_texts).items():
        old = kept.pop(removed[old_rank])
        new = kept[added[new_rank]]
        kept[added[new_rank]] = SectionDiff(new.rows + old.rows, lookup)
    return list(kept.values())


def _text(rows: Iterable[Row]) -> str:
    return "\n".join(row.text or "" for row in rows)


def _trail(row: Row) -> str:
    return " > ".join(row.headings) or section_of(row.section_path)
