"""The digests of a stream's last commits, and its present trouble, as an Atom feed."""

import html
from collections.abc import Iterator, Mapping
from functools import lru_cache
from urllib.parse import parse_qs, urlencode
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, tostring

from deltasync.alerts.alert import Alert
from deltasync.alerts.digest import Digest, digest_of_commit
from deltasync.alerts.filters import AlertFilter
from deltasync.alerts.trouble import Troubles, trouble_report
from deltasync.clock import timestamp
from deltasync.log.commit import read_commits
from deltasync.log.read.reader import Reader
from deltasync.model.base import Input
from deltasync.model.request import Stream
from deltasync.storage.ports import Store

PATH = "/feed.atom"
MEDIA_TYPE = "application/atom+xml"
COMMITS = 50
MAX_TROUBLES = 20
ENTRY_CHARS = 20_000
_NOT_IN_XML = {0xFFFE: "\ufffd", 0xFFFF: "\ufffd"}  # an alert has escaped the others


class _FeedParameters(Input):
    stream: Stream
    event: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    field: tuple[str, ...] = ()
    threshold: tuple[str, ...] = ()


class AtomFeed:
    """Writes the feeds of one store. It keeps recent digests, since a feed reader asks again and again."""

    def __init__(self, store: Store, default_stream: str) -> None:
        self._store = store
        self._default_stream = default_stream
        self._digest = lru_cache(4 * COMMITS)(self._read_digest)

    def xml(self, origin: str, query: str) -> str:
        """Returns the feed for a query string. Raises InvalidRequest."""
        given = parse_qs(query)
        stream = given.pop("stream", [self._default_stream])[-1]
        asked = _FeedParameters.parse({"stream": stream, **given})
        wanted = AlertFilter.parse(asked.event, asked.source, asked.field, asked.threshold)
        reader = Reader(self._store, asked.stream)
        entries = [*_troubles(reader, wanted, origin), *self._digests(reader, wanted, origin)]

        feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
        now = timestamp(self._store.clock.now_ms())
        updated = max((entry.findtext("updated", "") for entry in entries), default=now)
        name = f"{origin} {asked.stream} {wanted.fingerprint}"
        _describe(feed, name, f"Changes in the stream {asked.stream}", updated)
        SubElement(SubElement(feed, "author"), "name").text = "deltasync"
        SubElement(feed, "link", href=_link(origin, "/", {"stream": asked.stream}))
        own_query = {"stream": [asked.stream], **given}
        SubElement(feed, "link", rel="self", href=_link(origin, PATH, own_query))
        feed.extend(entries)
        text = tostring(feed, encoding="unicode").translate(_NOT_IN_XML)
        return f'<?xml version="1.0" encoding="utf-8"?>\n{text}'

    def _digests(self, reader: Reader, wanted: AlertFilter, origin: str) -> Iterator[Element]:
        head = reader.cursor()
        commits = read_commits(self._store, reader.stream, max(0, head - COMMITS), head)
        for commit in reversed(list(commits)):
            digest = self._digest(reader.stream, commit.cursor, commit.manifest, wanted)
            if digest:
                page = _link(
                    origin, "/ui/commit", {"stream": reader.stream, "cursor": commit.cursor}
                )
                name = f"{digest.manifest_id} {wanted.fingerprint}"
                yield _entry(digest, name, digest.timestamp, page)

    def _read_digest(
        self, stream: str, cursor: int, manifest: str, wanted: AlertFilter
    ) -> Digest | None:
        """`manifest` is only part of the cache's key, for a stream that is restored and then goes another way."""
        return digest_of_commit(Reader(self._store, stream), cursor, wanted)


def _troubles(reader: Reader, wanted: AlertFilter, origin: str) -> Iterator[Element]:
    cursor = reader.cursor()
    now = timestamp(reader.store.clock.now_ms())
    overview = _link(origin, "/", {"stream": reader.stream})
    for key, trouble in list(Troubles(reader, wanted).current.items())[:MAX_TROUBLES]:
        name = f"{reader.stream} {key.state} {key.subject} {trouble.since or trouble.message}"
        report = trouble_report(reader.stream, cursor, [trouble], now)
        yield _entry(report, name, trouble.since or now, overview)


def _entry(alert: Alert, name: str, updated: str, link: str) -> Element:
    entry = Element("entry")
    _describe(entry, name, alert.title, updated)
    SubElement(entry, "link", href=link)
    body = alert.body(lambda text: len(text) <= ENTRY_CHARS, for_chat=False)
    # As HTML, since readers fold the line breaks of plain text.
    SubElement(entry, "content", type="html").text = f"<pre>{html.escape(body)}</pre>"
    return entry


def _describe(element: Element, name: str, title: str, updated: str) -> None:
    """A reader shows an entry once for each id, which is made from `name`."""
    SubElement(element, "id").text = uuid5(NAMESPACE_URL, name).urn
    SubElement(element, "title").text = title
    SubElement(element, "updated").text = updated


def _link(origin: str, path: str, query: Mapping[str, object]) -> str:
    return f"{origin}{path}?{urlencode(query, doseq=True)}"
