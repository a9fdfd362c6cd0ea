"""Deciding what becomes of each source's records."""

from collections import defaultdict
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
    """One source's records under one URL. A source whose URL has changed has a second set, for the former one.

    The changes of the present set may replace or remove records of a former one, and then name its URL.
    The records stay in staged packs until they are written, since there can be millions.
    """

    source: CheckedSource
    url: str
    table: Table  # as it was before the run
    staged: StagedObjects
    observation: RecordSetObservation | None  # None if the source no longer reads this URL
    removals: int  # how many records are removed: all that are absent, or none
    billed: int  # how many records that are new or changed in the source would make rows,
    rereads: int = 0  # and how many that differ only by the rules, options or schema
    free_moves: int = 0  # how many only move from a former URL
    admitted: Set[int] | None = None  # the numbers of the billed ones that fit; None if all do
    deferred_rereads: int = 0
    shared: SharedTables = field(default_factory=dict)  # if several sources have this URL
    shared_urls: Set[str] = frozenset()  # all such URLs of the run
    retired: Set[str] | None = None  # at a former URL, the paths that are removed; None for all

    @property
    def real_removals(self) -> int:
        """How many of the removals are the source's own."""
        if self.observation and self.removals:
            return self.removals - self.observation.absent_rereads
        return self.removals

    @property
    def unchanged(self) -> int:
        """How many of the records that were read need no row."""
        if self.observation is None:
            return 0
        changed = self.billed + self.rereads + self.free_moves + self.observation.held
        return self.observation.total - changed

    def changes(self) -> Iterator[RecordChange]:
        """Yield what is applied: the candidates that were admitted, in the source's order, and then the removals."""
        yield from self._admitted_candidates()
        if self.removals:
            yield from self.removed()

    def _admitted_candidates(self) -> Iterator[RecordChange]:
        reread_room = self.rereads - self.deferred_rereads
        for number, change in enumerate(self.candidates()):
            if self.is_free(change):
                yield change
            elif change.cause is None:
                if self.admitted is None or number in self.admitted:
                    yield change
            elif reread_room:
                reread_room -= 1
                yield change

    def removed(self) -> Iterator[RecordChange]:
        """Yield the records that are gone."""
        if self.observation:
            for change in self.staged.record_changes(self.observation.absent):
                # A record under its former key stays until all are in under their new ones.
                if change.cause != "reread" or not self.deferred_rereads:
                    yield change
        else:
            for path, value in self.table.items():
                if self.retired is None or path in self.retired:
                    yield RecordChange(path, LiveRecord.parse(value))

    def candidates(self) -> Iterator[RecordChange]:
        """Yield the records that are new or changed."""
        return self.staged.record_changes(self.observation.candidates if self.observation else [])

    def is_free(self, change: RecordChange) -> bool:
        """Tell whether a candidate is certain to bring no billed row.

        A record cannot move away from another source that still has it, so it may arrive as new.
        """
        if change.is_move and change.old_url not in self.shared_urls:
            return True
        return self.place_if_known(change) is not None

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
    sharers = {each.source.position for each in record_sets if each.url in shared}
    return [
        _sharing(each, shared) if each.source.position in sharers else each for each in record_sets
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
    retired = None
    if keeps_absent_records and not forgotten:
        removals = 0
    elif observation:
        removals = observation.absent_count
    elif source.records:
        retired = _shadowed_paths(leased.state, source, url)
        removals = len(retired)
    elif forgotten or not is_current:
        removals = sum(1 for _ in table.items())
    else:
        removals = 0

    rereads = observation.rereads if observation else 0
    billed = observation.fresh - rereads if observation else 0
    moves = observation.moves if observation else 0
    return RecordSet(
        source,
        url,
        table,
        leased.staged,
        observation,
        removals,
        billed,
        rereads,
        moves,
        retired=retired,
    )


def _shadowed_paths(state: State, source: CheckedSource, url: str) -> set[str]:
    """Return the paths at a former URL that a later URL has too. The present set deals with the others."""
    current, *former = _urls_of(source)
    later_urls = [current, *former[former.index(url) + 1 :]]
    later = {path for each in later_urls for path, _ in state.records(source.known, each).items()}
    return {path for path, _ in state.records(source.known, url).items() if path in later}


def _shared_tables(state: State, record_sets: list[RecordSet]) -> dict[str, SharedTables]:
    """Load, by URL, the tables of all sources that have a URL whose records change, if there are several."""
    changing = {
        each.source.position
        for each in record_sets
        if each.removals or (each.observation and each.observation.candidates)
    }
    urls = {each.url for each in record_sets if each.source.position in changing}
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


def _sharing(record_set: RecordSet, shared: dict[str, SharedTables]) -> RecordSet:
    """A chunk that another source has brought already makes no row, so the ceiling must not count it."""
    record_set = replace(
        record_set, shared=shared.get(record_set.url, {}), shared_urls=shared.keys()
    )
    billed = 0
    rereads = 0
    free_moves = 0
    for change in record_set.candidates():
        if record_set.is_free(change):
            free_moves += change.is_move
        elif change.cause:
            rereads += 1
        else:
            billed += 1
    return replace(record_set, billed=billed, rereads=rereads, free_moves=free_moves)
