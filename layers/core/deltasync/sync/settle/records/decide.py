"""Deciding what becomes of each source's records."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass, field, replace

from deltasync.log.state import LiveRecord, State
from deltasync.log.table import Table
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.observations import RecordChange, RecordSetObservation
from deltasync.sync.settle.completeness import SourceCompleteness
from deltasync.sync.settle.sources import CheckedSource, RunSources
from deltasync.sync.staged_objects import StagedObjects

SharedTables = dict[str, dict[str, str]]  # by source name: its table, as it was before the run


@dataclass(frozen=True, slots=True, eq=False)
class RecordSet:
    """One source's records under one URL. A source whose URL has changed has a second set, in which all are absent.

    The records stay in staged packs until they are written, since there can be millions.
    """

    source: CheckedSource
    url: str
    table: Table  # as it was before the run
    staged: StagedObjects
    observation: RecordSetObservation | None  # None if the source no longer reads this URL
    removals: int  # how many records are removed: all that are absent, or none
    billed: int  # how many records that are new or changed in the source would make rows,
    rereads: int = 0  # and how many that differ only by the rules or options
    admitted: Set[int] | None = None  # the numbers of the billed ones that fit; None if all do
    deferred_rereads: int = 0
    shared: SharedTables = field(default_factory=dict)  # if several sources have this URL

    @property
    def real_removals(self) -> int:
        """How many of the removals are the source's own."""
        if self.observation and self.removals:
            return self.removals - self.observation.absent_rereads
        return self.removals

    def changes(self) -> Iterator[RecordChange]:
        """Yield what is applied: the candidates that were admitted, in the source's order, and then the removals."""
        yield from self._admitted_candidates()
        if self.removals:
            yield from self._removed()

    def _admitted_candidates(self) -> Iterator[RecordChange]:
        reread_room = self.rereads - self.deferred_rereads
        for number, change in enumerate(self.candidates()):
            if self.shared and self.place_if_known(change):
                yield change
            elif change.cause != "reread":
                if self.admitted is None or number in self.admitted:
                    yield change
            elif reread_room:
                reread_room -= 1
                yield change

    def _removed(self) -> Iterator[RecordChange]:
        if self.observation:
            for change in self.staged.record_changes(self.observation.absent):
                # A record under its former key stays until all are in under their new ones.
                if change.cause != "reread" or not self.deferred_rereads:
                    yield change
        else:
            for path, value in self.table.items():
                yield RecordChange(path, LiveRecord.parse(value))

    def candidates(self) -> Iterator[RecordChange]:
        """Yield the records that are new or changed."""
        return self.staged.record_changes(self.observation.candidates if self.observation else [])

    def place_if_known(self, change: RecordChange) -> str | None:
        """Return where this very chunk arrived in an earlier run, if any source has it."""
        for table in self.shared.values():
            if change.path in table:
                record = LiveRecord.parse(table[change.path])
                if record.digest == change.digest:
                    return record.place
        return None


def decide_record_sets(
    leased: LeasedRun, sources: RunSources, completeness: SourceCompleteness
) -> list[RecordSet]:
    """Return the sets that this run may change, in the order of their sources."""
    record_sets = [
        _record_set(leased, source, url)
        for source in sources
        if completeness[source.position].complete
        for url in _urls_of(source)
    ]
    shared = _shared_tables(leased.state, record_sets)
    return [
        _sharing(each, shared[each.url]) if each.url in shared else each for each in record_sets
    ]


def _urls_of(source: CheckedSource) -> list[str]:
    """Return the URL that a source reads records from now, and then those that it used to."""
    current = [source.source.url] if source.source.records else []
    former = source.known.tables if source.known else ()
    return current + [url for url in former if url not in current]


def _record_set(leased: LeasedRun, source: CheckedSource, url: str) -> RecordSet:
    options = source.source.records
    table = leased.state.records(source.known, url)
    is_current = options is not None and url == source.source.url
    observation = source.records if is_current else None

    forgotten = leased.settings.op == "forget"
    keeps_absent_records = options is not None and options.mode == "window"
    if keeps_absent_records and not forgotten:
        removals = 0
    elif observation:
        removals = observation.absent_count
    elif forgotten or not is_current:
        removals = sum(1 for _ in table.items())
    else:
        removals = 0

    rereads = observation.rereads if observation else 0
    billed = observation.fresh - rereads if observation else 0
    return RecordSet(source, url, table, leased.staged, observation, removals, billed, rereads)


def _shared_tables(state: State, record_sets: list[RecordSet]) -> dict[str, SharedTables]:
    """Load, by URL, the tables of all sources that have a URL whose records change, if there are several."""
    urls = {each.url for each in record_sets if each.billed or each.rereads or each.removals}
    if not urls:
        return {}
    tables: defaultdict[str, dict[str, Table]] = defaultdict(dict)
    for name, value in state.sources.items():
        for url in urls.intersection(value.get("tables", ())):
            tables[url][name] = Table(state.objects, value["tables"][url])
    for record_set in record_sets:
        if record_set.url in urls:
            tables[record_set.url][record_set.source.name] = record_set.table
    return {
        url: {name: table.load() for name, table in by_source.items()}
        for url, by_source in tables.items()
        if len(by_source) > 1
    }


def _sharing(record_set: RecordSet, shared: SharedTables) -> RecordSet:
    """A chunk that another source has brought already makes no row, so the ceiling must not count it."""
    record_set = replace(record_set, shared=shared)
    causes = Counter(
        change.cause for change in record_set.candidates() if not record_set.place_if_known(change)
    )
    rereads = causes["reread"]
    return replace(record_set, billed=causes.total() - rereads, rereads=rereads)
