"""The tool that searches a mirror."""

from deltasync.client.client import Client
from deltasync.errors import DeltaSyncError, InvalidRequest, NotFound
from deltasync.mcp_server import answers, arguments
from deltasync.mcp_server.answers import Answer
from deltasync.mirror.search import Hit, SearchIndex

_CHUNK_BYTES = 1_000
_SECTION_BYTES = 9_000
_MIN_TEXT_BYTES = 200


def search(client: Client, index: SearchIndex, args: arguments.Search) -> Answer:
    try:
        hits = index.search(args.query, limit=args.limit, source=args.source, section=args.section)
    except (InvalidRequest, NotFound) as error:
        # The arguments are valid, so the fault is in the mirror or its model, which no agent can fix.
        raise DeltaSyncError(str(error)) from None
    text_bytes = _SECTION_BYTES if args.section else _CHUNK_BYTES
    head = client.changes_page(after=0, until=0).head
    while True:
        answer = {"head": head, "hits": [_of_hit(hit, text_bytes) for hit in hits]}
        if answers.fits(answer):
            return answer
        if text_bytes > _MIN_TEXT_BYTES:
            text_bytes = text_bytes * 4 // 5
        else:
            hits.pop()


def _of_hit(hit: Hit, text_bytes: int) -> Answer:
    text = hit.section or hit.text
    is_whole = answers.size_bytes(text) <= text_bytes
    labels_and_text = answers.untrusted(
        {"text": text_bytes},
        url=hit.url,
        title=hit.title,
        section=" > ".join(hit.headings) or hit.section_path,
        text=text,
        snippet=None if is_whole else hit.snippet,  # the match may lie past the cut
    )
    return {"chunkId": hit.chunk_id, "cursor": hit.cursor} | labels_and_text
