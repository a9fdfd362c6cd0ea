"""Reading the status of a stream's sources."""

import difflib
from collections.abc import Iterator
from itertools import islice

from deltasync.clock import timestamp
from deltasync.errors import InvalidRequest
from deltasync.log.last_checked import checked_ms
from deltasync.log.read.reader import Reader
from deltasync.log.remembered import remembered_source
from deltasync.log.state import SourceState, State, source_from
from deltasync.model.status import LastError, SourceStatus

SOURCES_PER_READ = 5000


def source_statuses(
    reader: Reader, after: str | None = None, troubled: bool = False
) -> Iterator[SourceStatus]:
    """Yield the status of each source by name, past the name `after`.

    `troubled` keeps only those that fail or have something held.
    """

    def read_page(state: State) -> list[tuple[str, SourceState]]:
        entries = (
            (name, source_from(value))
            for name, value in state.sources.items(f"{after}\0" if after else "")
        )
        wanted = ((name, source) for name, source in entries if _is_listed(source, troubled))
        return list(islice(wanted, SOURCES_PER_READ))

    while page := reader.from_state(read_page):
        checked = checked_ms(reader.store, reader.stream, [name for name, _ in page])
        yield from (_status(name, source, checked.get(name)) for name, source in page)
        if len(page) < SOURCES_PER_READ:
            return
        after = page[-1][0]


def _is_listed(source: SourceState, only_troubled: bool) -> bool:
    if not source.config:
        return False  # it was forgotten
    return not only_troubled or bool(source.failing or source.held)


def _status(name: str, source: SourceState, last_check_ms: int | None) -> SourceStatus:
    error = source.error and LastError.model_validate(
        source.error | {"since": timestamp(source.error["since_ms"])}
    )
    return SourceStatus(
        name=name,
        url=source.url,
        method=source.method,
        documents=source.documents,
        records=source.records,
        last_check=None if last_check_ms is None else timestamp(last_check_ms),
        last_change=None if source.changed_ms is None else timestamp(source.changed_ms),
        last_change_cursor=source.changed_cursor,
        last_error=error or None,
        failing=source.failing,
        held=source.held,
        options=remembered_source(name, source),
    )


def check_source_name(reader: Reader, name: str) -> None:
    """Raise InvalidRequest, with the nearest name, unless the stream has or once had this source."""
    if reader.from_state(lambda state: state.source(name)):
        return
    names = reader.from_state(lambda state: [known for known, _ in state.sources.items()])
    by_lowercase = {known.lower(): known for known in names}
    nearest = difflib.get_close_matches(name.lower(), by_lowercase, n=1, cutoff=0)
    if nearest:
        advice = f"the nearest is {by_lowercase[nearest[0]]!r}, and `deltasync status` lists them"
    else:
        advice = "it has none at all, so check the store and the stream"
    raise InvalidRequest(f"the stream {reader.stream!r} has no source {name[:200]!r}: {advice}")
