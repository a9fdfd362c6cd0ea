"""The tools that change nothing."""

import base64
from collections.abc import Callable
from typing import Any

from deltasync.client.client import Client, feed_of
from deltasync.client.waiting import wait_for
from deltasync.errors import InvalidRequest, NotFound
from deltasync.mcp_server import answers, arguments
from deltasync.mcp_server.answers import ANSWER_BYTES, Answer
from deltasync.model.queries import ChangesQuery, CommitsQuery, Page, SnapshotQuery, SourcesQuery

_PAGE_BYTES = 20_000  # of whole rows, of which an answer shows less
_SOURCES_PER_PAGE = 25


class Reading:
    def __init__(self, client: Client) -> None:
        self._client, self._feed = client, feed_of(client)

    def health(self) -> Answer:
        return self._client.health().to_json()

    def run_status(self, asked: arguments.RunStatus) -> Answer:
        result = self._client.status(asked.run_id)
        if result.stream != self._client.stream:
            raise NotFound("that run belongs to another stream")
        return answers.of_result(
            wait_for(self._client._backend.store, result, asked.wait_secs), asked.offset
        )

    def changes(self, asked: arguments.Changes) -> Answer:
        return _fitting(
            lambda size: _rows(self._feed.changes(ChangesQuery.parse(_query(asked, size)))),
            _PAGE_BYTES,
        )

    def snapshot(self, asked: arguments.Snapshot) -> Answer:
        return _fitting(
            lambda size: _rows(self._feed.snapshot(SnapshotQuery.parse(_query(asked, size)))),
            _PAGE_BYTES,
        )

    def reconcile(self, asked: arguments.Reconcile) -> Answer:
        def read(size: int) -> Answer:
            after = max(0, asked.from_cursor - 1)
            page = self._feed.changes(
                ChangesQuery(after=after, next=asked.next, text=asked.text, max_bytes=size)
            )
            return {
                "manifests": [self._manifest(c) for c in sorted({row.cursor for row in page.rows})]
            } | _rows(page)

        return _fitting(read, _PAGE_BYTES)

    def sources(self, asked: arguments.Sources) -> Answer:
        """The feed's token is a source's name, which must not stand outside `untrusted` as it is."""
        try:
            after = asked.next and base64.urlsafe_b64decode(asked.next).decode()
        except ValueError:
            raise InvalidRequest("next: pass the `next` of the page before") from None

        def read(limit: int) -> Answer:
            page = self._feed.sources(
                SourcesQuery(next=after, troubled=asked.troubled, limit=limit)
            )
            token = page.next and base64.urlsafe_b64encode(page.next.encode()).decode()
            return {
                "sources": [answers.of_source(source) for source in page.sources],
                "next": token,
            }

        return _fitting(read, _SOURCES_PER_PAGE)

    def get_chunk(self, asked: arguments.Chunk) -> Answer:
        row = self._feed.chunk(asked.chunk_id)
        whole = answers.field_of(row, asked.field)
        part = answers.clip(whole[asked.offset :], ANSWER_BYTES * 2 // 3)
        end = asked.offset + len(part)
        place = {
            "source": row.source,
            "sourceUrl": row.source_url,
            "sectionPath": row.section_path,
            "title": row.title,
        }
        answer = answers.untrusted(**place | {asked.field: None})
        answer.setdefault("untrusted", {})[asked.field] = part
        facts = {
            "chunkId": row.chunk_id,
            "cursor": row.cursor,
            "event": row.event,
            "totalChars": len(whole),
        }
        return facts | {"nextOffset": end if end < len(whole) else None} | answer

    def _manifest(self, cursor: int) -> Answer:
        commit = self._feed.commits(CommitsQuery(before=cursor + 1, limit=1)).commits[0]
        return commit.model_dump(include={"cursor", "manifest_id", "chunk_count", "committed_at"})


def _query(asked: arguments.Rows, max_bytes: int) -> dict[str, Any]:
    return asked.as_given() | {"text": asked.text, "maxBytes": max_bytes}


def _rows(page: Page) -> Answer:
    rows = [answers.of_row(row, text=row.text is not None) for row in page.rows]
    return page.model_dump(exclude={"rows"}) | {"rows": rows}


def _fitting(read: Callable[[int], Answer], size: int) -> Answer:
    """A smaller page is read, since its `next` must match what is shown. One clipped entry always fits."""
    while (
        answers.size_bytes(answer := read(size)) > ANSWER_BYTES - answers.FIELD_BYTES and size > 1
    ):
        size = size * 2 // 3
    return answer
