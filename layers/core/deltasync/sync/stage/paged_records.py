"""Reading the pages of an API into staged objects, so that another worker can go on from there.

Only the records are staged, never the envelope around them.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from hashlib import sha256

import orjson

from deltasync.clock import Clock
from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched, Fetcher
from deltasync.fetch.source_request import source_request
from deltasync.model.records import Records
from deltasync.model.source import Source
from deltasync.records.bad_rows import BadRow, LocatedRow, counts_as_record, in_part
from deltasync.records.canonical import parse_record, staged_text
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.errors import malformed
from deltasync.records.file import RecordFile
from deltasync.records.paging import ApiPage, PageAddress, Pager, Position, check_total
from deltasync.records.record import Record
from deltasync.sync.observations import FetchNote
from deltasync.sync.stage.fetch_notes import record_fetch_note
from deltasync.sync.staged_objects import StagedObjects, pack_names

MAX_FILE_BYTES = 1 << 30


def is_empty(response: Fetched, options: Records) -> bool:
    """Tell whether the status alone says that there are no records.

    A missing file fails, unless the source says that this is how an empty list looks.
    """
    gone = response.outcome == "gone"
    if response.withdrawn or (gone and options.not_found == "fail"):
        fix = 'check the URL; if this is how it says that nothing matches, set notFound: "empty"'
        raise SourceError(response.reason, f"{response.summary}: {fix}")
    return gone or response.declared_empty


class StagedPages:
    """One reading of a paged list. `fill` stages its records, and iterating gives them back."""

    def __init__(
        self,
        staged: StagedObjects,
        source: Source,
        memory: ColumnMemory,
        position: Position | None,
        earlier_packs: list[str],
    ) -> None:
        assert source.records and source.paginate
        self._staged = staged
        self._source = source
        self._options = source.records
        self._memory = memory
        self._earlier_packs = earlier_packs
        self._writer = staged.pack_writer()
        self.fetches: list[FetchNote] = []
        self.pager = Pager(source, source.paginate, position)

    def packs(self) -> list[str]:
        """Return the names of the packs that hold the records so far."""
        return self._earlier_packs + pack_names(self._writer)

    def records_sha256(self) -> str:
        """Hash the staged records, which leave out whatever varies in the envelopes."""
        digest = sha256()
        for name in self.packs():
            for line in self._staged.pack(name):
                digest.update(line)
        return digest.hexdigest()

    def fill(self, fetcher: Fetcher, clock: Clock, check: Callable[[], None]) -> None:
        """Fetch and stage the remaining pages. `check` is called before each, and may raise."""
        position = self.pager.position
        first_of_page_zero = self._first_record_of_page_zero(fetcher)
        while position.url:
            check()
            number = position.pages + 1
            try:
                response = self._fetch(fetcher, PageAddress(position.url, position.in_body))
                fetch = record_fetch_note(self._source, response, clock.now_ms())
                if number == 1 and first_of_page_zero is not None:
                    self._check_counts_from_one(response, first_of_page_zero)
                self._take_response(response, number)
            except SourceError as error:
                message = f"page {number}: {error}"
                raise SourceError(error.reason, message, error.transient, error.attempts) from None
            if response.outcome == "content":
                self.fetches.append({**fetch, "page": number})
        if position.pages:
            check_total(self._options, position.total, position.records)

    def __iter__(self) -> Iterator[LocatedRow]:
        for name in self.packs():
            for place, text, *is_bad in map(orjson.loads, self._staged.pack(name)):
                fields = parse_record(text)
                yield place, BadRow(**fields) if is_bad else fields

    def _fetch(self, fetcher: Fetcher, page: PageAddress) -> Fetched:
        # It is never conditional: a 304 does not name the next page, and says nothing of it.
        request = source_request(self._source, page.url, self.pager.body_fields(page))
        return fetcher.get(replace(request, params=self.pager.params(), max_bytes=MAX_FILE_BYTES))

    def _first_record_of_page_zero(self, fetcher: Fetcher) -> Record | None:
        """Look at page 0 of a list that is only assumed to count from 1."""
        page = self.pager.page_zero()
        if not page:
            return None
        try:
            return self._first_record(self._fetch(fetcher, page))
        except SourceError:
            return None

    def _check_counts_from_one(self, page_one: Fetched, first_of_page_zero: Record) -> None:
        # A server that counts from 1 refuses page 0, has nothing there, or gives page 1 for it.
        if self._first_record(page_one) != first_of_page_zero:
            fix = "set `start` in `paginate`, to 0 if pages count from 0 and otherwise to 1"
            raise SourceError("bad_paging", f"page 0 has other records than this one: {fix}")

    def _first_record(self, response: Fetched) -> Record | None:
        if not response.body:
            return None
        return next((row for _, row in self._open(response) if not isinstance(row, BadRow)), None)

    def _open(self, response: Fetched) -> RecordFile:
        paths = self.pager.envelope_paths
        return RecordFile(
            response.body,
            response.content_type,
            self._options,
            self._memory,
            paths,
            response.final_url,
        )

    def _take_response(self, response: Fetched, number: int) -> None:
        not_found = response.outcome == "gone" and not response.withdrawn
        named_by_server = number > 1 and not self.pager.is_numbered
        if not_found and named_by_server:
            message = f"{response.summary} for a page that it had named itself"
            raise SourceError(response.reason, message, transient=True)
        if is_empty(response, self._options):
            self.pager.end(response.summary)
        else:
            self.pager.advance(self._stage_page(response, number))

    def _stage_page(self, response: Fetched, number: int) -> ApiPage:
        file = self._open(response)
        count = 0
        digest = sha256()
        for place, row in in_part(f"page {number}", file):
            try:
                text = staged_text(row._asdict() if isinstance(row, BadRow) else row)
            except ValueError as error:
                raise malformed(f"{place} cannot be kept: {error}") from None
            if isinstance(row, BadRow):
                self._writer.add([place, text, "bad"])
            else:
                self._writer.add([place, text])
                digest.update(text.encode())
            count += counts_as_record(row)
        return ApiPage(
            url=response.final_url,
            link_header=", ".join(filter(None, [response.link_header, file.link_header()])),
            headers=response.headers,
            record_count=count,
            digest=digest.hexdigest(),
            envelope={path: file.envelope_value(path) for path in self.pager.envelope_paths},
            total=file.total(),
        )
