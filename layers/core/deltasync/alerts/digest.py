"""The digest of one commit: its changes by page and by record, up to a bound, and a count of the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

from deltasync.alerts.alert import (
    FULL_DETAIL,
    Alert,
    AlertEntry,
    AlertLine,
    clipped,
    counted,
    source_line,
)
from deltasync.alerts.filters import ALERT_EVENTS, AlertFilter
from deltasync.delta.change_lines import ChangeLine
from deltasync.delta.commit_diff import (
    FoldedRows,
    PageDiff,
    RecordDiff,
    SectionDiff,
    deep_link,
    diff_rows,
)
from deltasync.delta.excerpts import OMISSION, excerpt, marked_text, shortened
from deltasync.log.read.reader import Reader
from deltasync.log.remembered import remembered_source
from deltasync.model.base import Model
from deltasync.model.row import Event, FieldChange

MAX_ENTRIES = 100
MAX_ENTRIES_BYTES = 200_000
MAX_CHANGES_BYTES = 20_000  # of one record's `changes`
MAX_SECTIONS = 20  # of one page
CONTEXT_CHARS = 40
_FILLER = re.compile(rf"[\s|:-]*|{re.escape(OMISSION)}")  # also the rule under a table's header


class DigestSection(Model):
    event: Event
    name: str
    url: str
    lines: list[str]
    omitted_lines: int


class DigestPage(Model):
    kind: Literal["page"] = "page"
    event: Event
    source: str
    url: str
    name: str
    sections: list[DigestSection]
    omitted_sections: int

    def entry(self) -> AlertEntry:
        lines = []
        for section in self.sections:
            link = "" if section.url == self.url else section.url
            if link or section.name not in ("", self.name):
                lines.append(AlertLine(f"§ {section.name}", link))
            lines += map(AlertLine, section.lines)
            if section.omitted_lines:
                lines.append(AlertLine(OMISSION))
        name = "" if self.name == self.url else self.name
        if self.omitted_sections:
            name += f" ({len(self.sections) + self.omitted_sections:,} sections)"
        return AlertEntry(AlertLine(f"{self.event} {name.strip()}".rstrip(), self.url), lines)


class DigestRecord(Model):
    kind: Literal["record"] = "record"
    event: Event
    source: str
    url: str
    name: str
    key: str
    chunk_id: str
    changes: list[FieldChange] | None
    lines: list[str]
    omitted_lines: int

    def entry(self) -> AlertEntry:
        return AlertEntry(
            AlertLine(f"{self.event} {self.name}"),
            [AlertLine(line) for line in self.lines],
            self.omitted_lines,
            group=source_line("Records of", self.source),
        )


class Digest(Alert):
    type: Literal["deltasync.digest"] = "deltasync.digest"
    manifest_id: str
    timestamp: str
    counts: dict[Event, int]  # of pages and records, listed or not
    items: list[DigestPage | DigestRecord]
    omitted: int
    moved_records: int

    def entries(self) -> list[AlertEntry]:
        return [item.entry() for item in self.items]

    def footer(self, shown: int) -> list[str]:
        left_out = len(self.items) - shown + self.omitted
        lines = self.pointer_to_rest(left_out, f"deltasync changes --after {self.cursor - 1}")
        if self.moved_records:
            lines.append(FoldedRows(self.cursor, "MOVED", self.moved_records).summary)
        return lines


def digest_of_commit(reader: Reader, cursor: int, wanted: AlertFilter) -> Digest | None:
    """Returns the digest of a commit, or None if it has no news that passes the filter."""
    rows = reader.rows(reader.commit(cursor))
    first = next(rows, None)
    if first is None:
        return None
    covered = (row for row in chain([first], rows) if wanted.covers(row.source))
    news = _News(diff_rows(covered, reader.chunk), wanted)
    # Records move when their source is given a new URL, which is the user's own doing.
    asked_for_moves = news.moved_records and "MOVED" in wanted.events
    if not news.counts and not asked_for_moves:
        return None
    items = list(_within_bound(_item(reader, diff) for diff in news.first()))
    return Digest(
        stream=reader.stream,
        cursor=cursor,
        title=f"{news.summary()} (stream {reader.stream}, cursor {cursor})",
        manifest_id=first.manifest_id,
        timestamp=first.committed_at or "",
        counts=news.counts,
        items=items,
        omitted=news.counts.total() - len(items),
        moved_records=news.moved_records,
    )


class _News:
    """Counts the changes that pass a filter, and keeps only as many as a digest can list."""

    def __init__(
        self, diffs: Iterable[PageDiff | RecordDiff | FoldedRows], wanted: AlertFilter
    ) -> None:
        self.counts: Counter[Event] = Counter()
        self.moved_records = 0
        self._nouns: Counter[str] = Counter()
        self._kept: defaultdict[Event, list[PageDiff | RecordDiff]] = defaultdict(list)
        wants_moves = "MOVED" in wanted.events or not (wanted.events or wanted.watched_fields)
        for diff in diffs:
            if not isinstance(diff, FoldedRows):
                self._add(wanted.narrow(diff))
            elif diff.cause == "MOVED" and wants_moves:
                self.moved_records = diff.count

    def first(self) -> list[PageDiff | RecordDiff]:
        return [diff for event in ALERT_EVENTS for diff in self._kept[event]][:MAX_ENTRIES]

    def summary(self) -> str:
        if not self.counts:
            return f"{counted(self.moved_records, 'record')} moved"
        subjects = (counted(count, noun) for noun, count in sorted(self._nouns.items()))
        return f"{' and '.join(subjects)} changed"

    def _add(self, diff: PageDiff | RecordDiff | None) -> None:
        if diff is None:
            return
        event = _event_of(diff)
        self.counts[event] += 1
        self._nouns["page" if isinstance(diff, PageDiff) else "record"] += 1
        if len(self._kept[event]) < MAX_ENTRIES:
            self._kept[event].append(diff)


def _event_of(diff: PageDiff | RecordDiff) -> Event:
    """A page whose sections differ in their events was updated."""
    events = diff.events
    return events.pop() if len(events) == 1 else "UPDATED"


def _within_bound(
    items: Iterable[DigestPage | DigestRecord],
) -> Iterator[DigestPage | DigestRecord]:
    total_bytes = 0
    for item in items:
        yield item
        total_bytes += len(item.model_dump_json().encode())
        if total_bytes > MAX_ENTRIES_BYTES:
            return


def _item(reader: Reader, diff: PageDiff | RecordDiff) -> DigestPage | DigestRecord:
    if isinstance(diff, PageDiff):
        return _page(diff)
    is_status_change = diff.event == "STATUS_CHANGE"
    return _record(diff, _status_fields(reader, diff.source) if is_status_change else [])


def _status_fields(reader: Reader, name: str) -> list[str]:
    """Returns the `records.status` of a source, if the stream remembers its options."""
    source = reader.from_state(lambda state: state.source(name))
    options = remembered_source(name, source) if source else None
    return list((options or {}).get("records", {}).get("status", ()))


def _page(diff: PageDiff) -> DigestPage:
    edits_first = sorted(diff.sections, key=lambda section: section.event == "MOVED")
    sections = [_section(section) for section in edits_first[:MAX_SECTIONS]]
    return DigestPage(
        event=_event_of(diff),
        source=diff.source,
        url=diff.url,
        name=_clipped(diff.name),
        sections=sections,
        omitted_sections=len(diff.sections) - len(sections),
    )


def _section(diff: SectionDiff) -> DigestSection:
    if diff.origin:
        trail = " > ".join(diff.origin.headings)
        lines = [f"moved from {trail}  {deep_link(diff.origin)}"]
    else:
        changed = excerpt(diff.lines, context_lines=0, context_chars=CONTEXT_CHARS)
        texts = (" ".join(marked_text([spans]).splitlines()) for spans in changed)
        lines = [text for text in texts if not _FILLER.fullmatch(text)]
    shown = [_clipped(line) for line in lines[: FULL_DETAIL.lines]]
    return DigestSection(
        event=diff.event,
        name=_clipped(diff.name),
        url=diff.link,
        lines=shown,
        omitted_lines=len(lines) - len(shown),
    )


def _record(diff: RecordDiff, status_fields: list[str]) -> DigestRecord:
    status_first = sorted(diff.fields, key=lambda line: line.path not in status_fields)
    changes = diff.row.changes
    changes_bytes = sum(len(change.model_dump_json()) for change in changes or ())
    shown = [_clipped(_field_line(line)) for line in status_first[: FULL_DETAIL.lines]]
    return DigestRecord(
        event=diff.event,
        source=diff.source,
        url=diff.url,
        name=_clipped(diff.name),
        key=diff.key,
        chunk_id=diff.row.chunk_id,
        changes=changes if changes_bytes <= MAX_CHANGES_BYTES else None,
        lines=shown,
        omitted_lines=len(diff.fields) - len(shown),
    )


def _field_line(line: ChangeLine) -> str:
    if line.is_long_edit:
        values = marked_text([shortened(line.spans, CONTEXT_CHARS)])
    else:
        values = " → ".join(side for side in (line.before, line.after) if side is not None)
    note = f"({line.note})" if line.note else ""
    return " ".join(filter(None, [f"{line.path}:", values, note]))


def _clipped(text: str) -> str:
    return clipped(text, FULL_DETAIL.line_chars)
