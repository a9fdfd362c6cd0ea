"""Reading a paged listing into a spool, which outlasts the worker. Only records go there, never what is around them."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256

import orjson

from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched, Fetcher, FetchRequest
from deltasync.model.records import Records
from deltasync.model.source import Source
from deltasync.records.basics import LocatedRecord
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.file import RecordFile
from deltasync.records.paging import ApiPage, Pager, Position, check_total
from deltasync.sync.staged_objects import StagedObjects, pack_names

MAX_FILE_BYTES = 1 << 30


def is_empty(response: Fetched, options: Records) -> bool:
    """Whether the status alone says that there are no records. A missing file does not, unless the source says so."""
    gone = response.outcome == "gone"
    if response.withdrawn or (gone and options.not_found == "fail"):
        mend = 'check the URL; if this is how it says that nothing matches, set notFound: "empty"'
        raise SourceError(response.reason, f"{response.summary}: {mend}")
    return gone or response.declared_empty


class StagedPages:
    def __init__(
        self,
        scratch: StagedObjects,
        source: Source,
        layout: ColumnMemory,
        at: Position | None,
        packs: list[str],
    ) -> None:
        assert source.records and source.paginate
        self._scratch, self._source, self._options, self._layout = (
            scratch,
            source,
            source.records,
            layout,
        )
        self._earlier, self._writer = packs, scratch.pack_writer()
        self.pager = Pager(source, source.paginate, at)

    def packs(self) -> list[str]:
        return self._earlier + pack_names(self._writer)

    def fill(self, fetcher: Fetcher, check: Callable[[], None]) -> None:
        """No request is conditional: a 304 has no way on in it, and says nothing of the next page."""
        at, on_page_0 = self.pager.at, self._first_of_page_0(fetcher)
        while at.url:
            check()
            number = at.pages + 1
            try:
                response = self._get(fetcher, at.url)
                if number == 1 and on_page_0 is not None and on_page_0 != self._first(response):
                    mend = (
                        "set `start` in `paginate`, to 0 if pages count from 0 and otherwise to 1"
                    )
                    raise SourceError(
                        "bad_paging", f"page 0 has other records than this one: {mend}"
                    )
                self._take(response, number)
            except SourceError as error:
                raise SourceError(
                    error.reason, f"page {number}: {error}", error.transient, error.attempts
                ) from None
        if at.pages:
            check_total(self._options, at.total, at.records)

    def __iter__(self) -> Iterator[LocatedRecord]:
        for name in self.packs():
            for place, text in map(orjson.loads, self._scratch.pack(name)):
                yield place, json.loads(text)

    def _get(self, fetcher: Fetcher, url: str) -> Fetched:
        source = self._source
        return fetcher.get(
            FetchRequest(
                url, source.headers, self.pager.params(), source.url, max_bytes=MAX_FILE_BYTES
            )
        )

    def _first_of_page_0(self, fetcher: Fetcher) -> object:
        """A server that counts from 1 refuses page 0, has nothing there, or gives page 1."""
        with suppress(SourceError):
            return (
                self._first(self._get(fetcher, url))
                if (url := self.pager.page_zero_url())
                else None
            )
        return None

    def _first(self, response: Fetched) -> object:
        document = response.body and RecordFile(
            response.body, response.content_type, self._options, self._layout, []
        )
        return next((record for _, record in document), None) if document else None

    def _take(self, response: Fetched, number: int) -> None:
        not_found = response.outcome == "gone" and not response.withdrawn
        if not_found and number > 1 and not self.pager.counted:
            raise SourceError(
                response.reason,
                f"{response.summary} for a page that it had named itself",
                transient=True,
            )
        if is_empty(response, self._options):
            self.pager.end(response.summary)
            return
        document = RecordFile(
            response.body, response.content_type, self._options, self._layout, self.pager.wanted
        )
        count, digest = 0, sha256()
        for place, record in document:
            text = json.dumps(record)  # not orjson, which cannot carry every integer
            self._writer.add([f"page {number}, {place}", text])
            digest.update(text.encode())
            count += 1
        values = {path: document.beside(path) for path in self.pager.wanted}
        self.pager.turn(
            ApiPage(
                response.final_url,
                response.link_header,
                count,
                digest.hexdigest(),
                values,
                document.total(),
            )
        )
