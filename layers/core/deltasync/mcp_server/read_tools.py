"""The tools that change nothing."""

import base64
from collections.abc import Callable

from deltasync.client.client import Client
from deltasync.errors import InvalidRequest, NotFound
from deltasync.mcp_server import answers, arguments
from deltasync.mcp_server.answers import ANSWER_BYTES, Answer
from deltasync.mcp_server.runs import result_of
from deltasync.model.queries import Page

_PAGE_BYTES = 20_000  # of whole rows, of which an answer shows less
_SOURCES_PER_PAGE = 25


class ReadTools:
    def __init__(self, client: Client) -> None:
        self._client = client

    def health(self) -> Answer:
        return self._client.health().to_json()

    def run_status(self, args: arguments.RunStatus) -> Answer:
        result = result_of(self._client, args.run_id)
        if result.stream != self._client.stream:
            raise NotFound("that run belongs to another stream")
        result = self._client.wait(result, wait_s=args.wait_secs)
        return answers.of_result(result, args.offset)

    def changes(self, args: arguments.Changes) -> Answer:
        return _row_page(self._client.changes_page, args)

    def snapshot(self, args: arguments.Snapshot) -> Answer:
        return _row_page(self._client.snapshot_page, args)

    def reconcile(self, args: arguments.Reconcile) -> Answer:
        after = max(0, args.from_cursor - 1)

        def read(max_bytes: int) -> Answer:
            page = self._client.changes_page(
                after=after, next=args.next, text=args.text, max_bytes=max_bytes
            )
            cursors = sorted({row.cursor for row in page.rows})
            manifests = [self._manifest(cursor) for cursor in cursors]
            return {"manifests": manifests} | _of_page(page)

        return _largest_answer(read, _PAGE_BYTES)

    def sources(self, args: arguments.Sources) -> Answer:
        # A page's token is a source's name. It is encoded, since no name may stand outside `untrusted`.
        try:
            after = args.next and base64.urlsafe_b64decode(args.next).decode()
        except ValueError:
            raise InvalidRequest("next: pass the `next` of the page before") from None

        def read(limit: int) -> Answer:
            page = self._client.sources_page(next=after, troubled=args.troubled, limit=limit)
            token = page.next and base64.urlsafe_b64encode(page.next.encode()).decode()
            return {
                "sources": [answers.of_source(source) for source in page.sources],
                "next": token,
            }

        return _largest_answer(read, _SOURCES_PER_PAGE)

    def get_chunk(self, args: arguments.GetChunk) -> Answer:
        row = self._client.chunk(args.chunk_id)
        whole = answers.field_of(row, args.field)
        part = answers.clip(whole[args.offset :], ANSWER_BYTES * 2 // 3)
        end = args.offset + len(part)
        labels = {
            "source": row.source,
            "sourceUrl": row.source_url,
            "sectionPath": row.section_path,
            "title": row.title,
        }
        labels.pop(args.field, None)  # the field that was asked for is not clipped as a label is
        answer = answers.untrusted(**labels)
        answer.setdefault("untrusted", {})[args.field] = part
        facts = {
            "chunkId": row.chunk_id,
            "cursor": row.cursor,
            "committedAt": row.committed_at,
            "event": row.event,
            "totalChars": len(whole),
            "nextOffset": end if end < len(whole) else None,
        }
        return facts | answer

    def _manifest(self, cursor: int) -> Answer:
        commit = self._client.commits_page(before=cursor + 1, limit=1).commits[0]
        return commit.model_dump(include={"cursor", "manifest_id", "chunk_count", "committed_at"})


def _row_page(read_page: Callable[..., Page], args: arguments.RowArguments) -> Answer:
    query = args.as_given() | {"text": args.text}

    def read(max_bytes: int) -> Answer:
        return _of_page(read_page(**query, max_bytes=max_bytes))

    return _largest_answer(read, _PAGE_BYTES)


def _of_page(page: Page) -> Answer:
    rows = [answers.of_row(row, text=row.text is not None) for row in page.rows]
    return page.model_dump(exclude={"rows"}) | {"rows": rows}


def _largest_answer(read: Callable[[int], Answer], size: int) -> Answer:
    """Read ever smaller pages until one fits in an answer. One clipped entry always fits.

    A page cannot be cut after it is read, since its `next` must match what is shown.
    """
    while True:
        answer = read(size)
        if answers.fits(answer) or size <= 1:
            return answer
        size = size * 2 // 3
