"""Reading the pages that a stream has now."""

from itertools import islice
from typing import NamedTuple

from deltasync.errors import NotFound
from deltasync.identity.routes import without_route
from deltasync.log.read.reader import Reader
from deltasync.log.state import Place, State
from deltasync.model.row import Row


class LiveDocument(NamedTuple):
    """A page as it is now."""

    url: str  # under which its rows are
    cursor: int  # it has every change up to here
    rows: list[Row]  # its live chunks, in the page's order


def read_document(reader: Reader, url: str) -> LiveDocument:
    """Return the page at a normalised URL, or at one that leads to it. Raises NotFound."""
    cursor = reader.cursor()  # before the state, which may only be newer

    def read(state: State) -> LiveDocument:
        own_url = _own_url(state, url)
        page = state.document(own_url) if own_url else None
        if own_url is None or page is None:
            raise NotFound(f"the stream {reader.stream!r} has no page {url[:200]!r}")
        places = [Place.parse(place) for _, _, place in page.chunks]
        return LiveDocument(own_url, cursor, reader.rows_at(places))

    return reader.from_state(read)


def document_urls(reader: Reader, containing: str, offset: int, limit: int) -> list[str]:
    """Return some of the URLs that contain all the words of `containing`, in any case."""
    words = containing.lower().split()

    def read(state: State) -> list[str]:
        urls = (url for url, _ in state.documents.items())
        wanted = (url for url in urls if all(word in url.lower() for word in words))
        return list(islice(wanted, offset, offset + limit))

    return reader.from_state(read)


def _own_url(state: State, url: str) -> str | None:
    """Find a page by its URL, with or without a final slash, or by one that redirects to it or repeats it."""
    address = without_route(url)
    other_ending = address.removesuffix("/") if address.endswith("/") else f"{address}/"
    for spelling in (url, address):
        if state.documents.get(spelling):
            return spelling
    for own_url, page in state.documents.items():
        if address in page.get("aliases", ()) or address in page.get("twins", ()):
            return str(own_url)
    return other_ending if state.documents.get(other_ending) else None
