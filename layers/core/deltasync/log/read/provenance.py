"""Reading which files a commit's changes came from."""

from collections.abc import Iterator

import orjson

from deltasync.log.read.paging import take
from deltasync.log.read.reader import Reader
from deltasync.model.queries import ProvenancePage, ProvenanceQuery
from deltasync.model.row import FetchedFile

FILES_PER_PAGE = 5000


def provenance_page(reader: Reader, query: ProvenanceQuery) -> ProvenancePage:
    """Read one page of a commit's files. Its token names the commit, since the head may move."""
    if query.next:
        cursor, start = map(int, query.next.split("-"))
    else:
        cursor = reader.cursor() if query.at is None else reader.cursor_of(query.at)
        start = 0
    reader.head(reaching=cursor)
    files, more = take(_files(reader, cursor, start), FILES_PER_PAGE)
    return ProvenancePage(files=files, next=f"{cursor}-{start + len(files)}" if more else None)


def _files(reader: Reader, cursor: int, start: int) -> Iterator[FetchedFile]:
    if not cursor:
        return
    manifest = reader.objects.json(reader.commit(cursor).manifest)
    first = 0
    for ref, count in manifest.get("files", ()):
        if first + count > start:
            for line in reader.objects.lines(ref)[max(0, start - first) :]:
                yield FetchedFile(cursor=cursor, **orjson.loads(line))
        first += count
