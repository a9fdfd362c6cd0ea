"""The tools that show changes as text, with `[-gone-]` and `{+come+}` marks."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple

from deltasync.client.client import Client
from deltasync.delta.change_lines import ChangeLine
from deltasync.delta.commit_diff import FoldedRows, PageDiff, RecordDiff, SectionDiff, diff_rows
from deltasync.delta.excerpts import excerpt, marked_text, shortened
from deltasync.errors import NotFound
from deltasync.mcp_server import answers, arguments
from deltasync.mcp_server.answers import Answer
from deltasync.model.row import Row

_OVERVIEW_BYTES = 800  # of the text of one page or record, among others
_MIN_SECTION_BYTES = 160
_DETAIL_BYTES = 5_000  # of the text of one section or record, in its history
_LISTED_IDS = 8

# Comparing text is the slow part, so it waits until an entry is shown.
_Describe = Callable[[], Answer]


class _Entry(NamedTuple):
    row: Row  # any row of its commit
    number: int  # among the commit's entries
    describe: _Describe


class DiffTools:
    def __init__(self, client: Client) -> None:
        self._client = client

    def diff(self, args: arguments.StreamDiff) -> Answer:
        args = args.resumed()
        after = args.after if args.place is None else args.place[0] - 1
        reached = 0

        def rows() -> Iterator[Row]:
            nonlocal reached
            for page in self._client.follow(after, source=args.source):
                yield from page.rows
                reached = page.cursor

        commits = groupby(rows(), key=lambda row: row.cursor)
        entries = chain.from_iterable(self._overviews(commit) for _, commit in commits)
        answer, stop = _fill(entries, args)
        return answer | {"cursor": stop.row.cursor - 1 if stop else reached}

    def history(self, args: arguments.History) -> Answer:
        args = args.resumed()
        rows = list(self._client.history(args.url, key=args.key))
        if not rows:
            raise NotFound("the stream has never had that page or record")
        after = self._client.changes_page(after=args.after, until=args.after).cursor
        until = args.place[0] if args.place else rows[-1].cursor
        commits = []
        live_chunks = 0
        for cursor, group in groupby(rows, key=lambda row: row.cursor):
            commit = list(group)
            if after < cursor <= until:
                commits.append((commit, not live_chunks))
            live_chunks += sum(-1 if row.deleted else 1 for row in commit)
        entries = (
            entry
            for commit, was_absent in reversed(commits)
            for entry in _numbered(commit[0], self._details(commit, was_absent))
        )
        return _fill(entries, args)[0]

    def _overviews(self, commit: Iterator[Row]) -> Iterator[_Entry]:
        """Describe in short each page and record that one commit changed."""
        first = next(commit)
        diffs = diff_rows(chain([first], commit), self._client.chunk)
        return _numbered(first, (partial(_overview, diff) for diff in diffs))

    def _details(self, commit: list[Row], was_absent: bool) -> Iterator[_Describe]:
        """Describe what one commit did to one page or record."""
        for diff in diff_rows(commit, self._client.chunk):
            if isinstance(diff, FoldedRows):
                yield partial(_of_folded, diff)
            elif isinstance(diff, RecordDiff):
                yield partial(_of_record, diff, _DETAIL_BYTES)
            elif was_absent and diff.events == {"NEW"}:
                yield partial(
                    dict,
                    event="NEW",
                    note=f"The page arrived, with {len(diff.sections)} section(s).",
                )
            else:
                yield from (partial(_of_section, section) for section in diff.sections)
        replaced_here = {row.replaces for row in commit}
        superseded = {row.chunk_id for row in commit if row.event == "SUPERSEDED"}
        moved_away = len(superseded - replaced_here)
        if moved_away:
            note = f"{moved_away} chunk(s) moved to another URL, which diff shows for this cursor."
            yield partial(dict, event="MOVED", note=note)


def _numbered(row: Row, describers: Iterable[_Describe]) -> Iterator[_Entry]:
    return (_Entry(row, number, describe) for number, describe in enumerate(describers))


def _fill(entries: Iterable[_Entry], args: arguments.DiffArguments) -> tuple[Answer, _Entry | None]:
    """Fill an answer from the place that its arguments name. Returns it, and the first entry that it lacks."""
    changes: list[Answer] = []
    for entry in entries:
        place = (entry.row.cursor, entry.number)
        was_given = args.place and place[0] == args.place[0] and place < args.place
        if was_given:
            continue
        change = {
            "cursor": entry.row.cursor,
            "committedAt": entry.row.committed_at,
        } | entry.describe()
        token = args.token(place=place)
        if changes and not answers.fits({"changes": [*changes, change], "next": token}):
            return {"changes": changes, "next": token}, entry
        changes.append(change)
    return {"changes": changes, "next": None}, None


def _overview(diff: PageDiff | RecordDiff | FoldedRows) -> Answer:
    if isinstance(diff, FoldedRows):
        return _of_folded(diff)
    if isinstance(diff, RecordDiff):
        return _of_record(diff, _OVERVIEW_BYTES)
    return _of_page(diff)


def _of_folded(folded: FoldedRows) -> Answer:
    return {"note": f"{folded.summary}."}


def _of_page(page: PageDiff) -> Answer:
    """Describe a page's changes in short. Its sections share the room, so that a long one hides no other."""
    share_bytes = max(_OVERVIEW_BYTES // len(page.sections), _MIN_SECTION_BYTES)
    shown = page.sections[: _OVERVIEW_BYTES // share_bytes]
    texts = [f"{section.event} {section.name}\n{_section_text(section)}" for section in shown]
    starts = [answers.shorten(text, share_bytes) for text in texts]
    answer: Answer = {"sections": dict(Counter(section.event for section in page.sections))}
    answer |= answers.untrusted(
        {"diff": 2 * _OVERVIEW_BYTES}, url=page.url, diff="\n\n".join(starts)
    )
    if starts != texts or len(shown) < len(page.sections):
        answer.setdefault("clipped", []).append("diff")
    return answer


def _of_section(section: SectionDiff) -> Answer:
    answer: Answer = {"event": section.event}
    answer |= answers.untrusted(
        {"diff": _DETAIL_BYTES}, section=section.name, diff=_section_text(section)
    )
    if "diff" in answer.get("clipped", ()):
        answer["chunkIds"] = [row.chunk_id for row in section.rows[:_LISTED_IDS]]
    return answer


def _section_text(section: SectionDiff) -> str:
    if section.origin:
        origin = section.origin
        return f"from {origin.source_url} {' > '.join(origin.headings)}".rstrip()
    if section.event == "UPDATED":
        return marked_text(excerpt(section.lines))
    return "\n".join(span.text for line in section.lines for span in line.spans)


def _of_record(record: RecordDiff, max_bytes: int) -> Answer:
    text = "\n".join(map(_field_text, record.fields))
    answer: Answer = {"event": record.event}
    answer |= answers.untrusted(
        {"diff": max_bytes}, source=record.source, key=record.key, label=record.row.label, diff=text
    )
    if "diff" in answer.get("clipped", ()):
        answer["chunkIds"] = [record.row.chunk_id]
    return answer


def _field_text(line: ChangeLine) -> str:
    values = marked_text([shortened(line.spans)])
    return f"{line.path}: {values} ({line.note})" if line.note else f"{line.path}: {values}"
