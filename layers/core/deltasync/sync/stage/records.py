"""Reading one record source, and staging how it differs from the state."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import orjson

from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch.port import Fetcher, FetchRequest, Validators
from deltasync.identity.ids import content_hash, fingerprint
from deltasync.records import RULES_VERSION
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.entries import entries, whole_text
from deltasync.records.errors import malformed
from deltasync.records.file import RecordFile
from deltasync.records.paging import Position, check_total
from deltasync.records.record import LocatedRecord
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import BatchResult, Observation, Task
from deltasync.sync.stage.paged_records import MAX_FILE_BYTES, StagedPages, is_empty
from deltasync.sync.staged_objects import pack_names

# A longer listing is compared by the next worker, since the one that fetched its last page may have little time left.
COMPARED_AT_ONCE = 50_000


def stage_records(job: LeasedRun, fetcher: Fetcher, task: Task, result: BatchResult) -> None:
    stager = _Stager(job, fetcher, task)
    try:
        outcome = stager.listing() if stager.source.paginate else stager.file()
    except SourceError as error:
        outcome = Observation.failed(task, error, stager.url_at_fault)
    except (
        RecursionError
    ):  # JSON that only just parsed can be too deep for whatever looks at it next.
        outcome = Observation.failed(task, malformed("the data is nested too deeply"))
    if isinstance(outcome, Task):
        result.handed_back.append(outcome)
    else:
        result.observations.append(outcome)
        job.env.on_page()


class _Stager:
    def __init__(self, job: LeasedRun, fetcher: Fetcher, task: Task) -> None:
        self._job, self._fetcher, self._task = job, fetcher, task
        self.source = job.request.sources[task.source]
        self.url_at_fault: str | None = None
        assert self.source.records
        self._options, known = self.source.records, job.state.source(self.source.label)
        self._seen, self._table = (
            known.seen if known else {},
            job.state.records(known, self.source.url),
        )
        self._rules = fingerprint([RULES_VERSION, self.source.config])
        kept = self._seen.get("layout", {})
        self._layout = ColumnMemory(
            kept.get("columns", []), [], list(kept.get("lists", ())), not self._table.segments
        )

    def file(self) -> Observation:
        source, last = self.source, self._seen.get("file", {})

        def validators(url: str) -> Validators | None:
            return (
                Validators(*last["validators"])
                if (last.get("url"), last.get("rules")) == (url, self._rules)
                else None
            )

        response = self._fetcher.get(
            FetchRequest(
                source.url, source.headers, source.params, None, validators, False, MAX_FILE_BYTES
            )
        )
        if response.outcome == "unchanged":
            return self._observation("same", seen=self._seen, total=last["total"])
        if is_empty(response, self._options):
            return self._compare(())
        observation = self._compare(
            self._counted(
                RecordFile(response.body, response.content_type, self._options, self._layout)
            )
        )
        if any(response.validators) and observation.seen is not None:
            about = {"url": response.url, "rules": self._rules, "total": observation.total}
            observation.seen["file"] = about | {"validators": list(response.validators)}
        return observation

    def listing(self) -> Observation | Task:
        """A list that shifts between two pages hides a record, so an absence counts only if two readings agree."""
        resume = self._task.resume or {}
        at, missed = resume.get("at") and Position(**resume["at"]), resume.get("missed", [])
        self._layout = ColumnMemory(**resume["layout"]) if resume else self._layout
        spool = StagedPages(
            self._job.scratch, self.source, self._layout, at, resume.get("packs", [])
        )
        while True:
            if not self._filled(spool):
                resume = {
                    "at": asdict(spool.pager.position),
                    "layout": asdict(self._layout),
                    "packs": spool.packs(),
                }
                return self._task._replace(
                    resume=resume | {"missed": missed}, staged=spool.packs() + missed
                )
            observation = self._compare(spool, missed)
            if missed or not observation.absent or spool.pager.position.pages < 2:
                return observation
            spool, missed = (
                StagedPages(self._job.scratch, self.source, self._layout, None, []),
                observation.absent,
            )

    def _filled(self, spool: StagedPages) -> bool:
        at = spool.pager.position
        if at.url is None:
            return True
        try:
            spool.fill(self._fetcher, self._job.check)
        except OutOfTime:
            return False
        except SourceError:
            self.url_at_fault = at.url
            raise
        return at.records <= COMPARED_AT_ONCE

    def _counted(self, document: RecordFile) -> Iterator[LocatedRecord]:
        count = 0
        for placed in document:
            count += 1
            yield placed
        check_total(self._options, document.total(), count)

    def _compare(self, records: Iterable[LocatedRecord], missed: Iterable[str] = ()) -> Observation:
        """`missed` has the packs of an earlier reading's absences, if only those may count."""
        # One map serves twice, since it can have millions of keys: those met so far are set to None.
        known, candidates = self._table.load(), self._job.scratch.pack_writer()
        total = fresh = 0
        for entry in entries(records, self._options, self._layout):
            place, path, text, _ = entry
            if (old := known.get(path, "")) is None:
                raise self._duplicate(path, place)
            known[path], digest = None, content_hash(text)
            total += 1
            if not old.startswith(digest):
                candidates.add([path, old or None, digest, text, whole_text(entry)])
                fresh += 1
        layout = {
            "columns": self._layout.columns if total else self._layout.former,
            "lists": self._layout.lists,
        }
        observation = self._observation("read", seen={"layout": layout}, total=total, fresh=fresh)
        observation.candidates = pack_names(candidates)
        if self._options.mode == "snapshot":
            self._note_absent(observation, known, missed)
        return observation

    def _note_absent(
        self, observation: Observation, known: dict[str, str | None], missed: Iterable[str]
    ) -> None:
        scratch = self._job.scratch
        paths = [orjson.loads(line)[0] for name in missed for line in scratch.pack(name)] or known
        absent = scratch.pack_writer()
        for path in sorted(path for path in paths if known[path]):
            absent.add([path, known[path]])
            observation.absent_count += 1
        observation.absent = pack_names(absent)

    def _duplicate(self, path: str, place: str) -> SourceError:
        mend = 'add fields to `key` until it is unique, or set duplicates: "group"'
        paged = self.source.paginate is not None
        shift = ". If the list only shifted while it was read, sync again" if paged else ""
        return SourceError(
            "duplicate_key", f"{place} repeats the key {path[:300]}: {mend}{shift}", transient=paged
        )

    def _observation(self, status: Any, **found: Any) -> Observation:
        return Observation(
            "records", self._task.source, self._task.url, self._task.url, status, **found
        )
