"""The tools that find a page, and read it."""

from itertools import groupby
from urllib.parse import unquote

from deltasync.client.client import Client
from deltasync.errors import NotFound
from deltasync.identity.routes import route_of
from deltasync.mcp_server import answers, arguments
from deltasync.mcp_server.answers import Answer
from deltasync.model.row import Row

_URLS_PER_ANSWER = 100
_OUTLINE_BYTES = 2_500
_MAX_HEADING_LEVEL = 6


class PageTools:
    def __init__(self, client: Client) -> None:
        self._client = client

    def list_pages(self, args: arguments.ListPages) -> Answer:
        args = args.resumed()
        urls = self._client.document_urls(
            args.containing, offset=args.offset, limit=_URLS_PER_ANSWER + 1
        )
        shown = urls[:_URLS_PER_ANSWER]
        while True:
            token = args.token(offset=args.offset + len(shown)) if len(shown) < len(urls) else None
            answer = {"untrusted": {"urls": shown}, "next": token}
            if answers.fits(answer) or len(shown) <= 1:
                return answer
            shown.pop()

    def get_page(self, args: arguments.GetPage) -> Answer:
        document = self._client.document(args.url)
        rows = document.rows
        anchor = "" if route_of(args.url) else unquote(args.url.partition("#")[2])
        if args.section:
            rows = _under_heading(rows, args.section)
        elif anchor:
            # A link may point at something that is not a section, such as a footnote.
            rows = _under_anchor(rows, anchor) or rows
        whole = _markdown(rows)

        # A row has the title that its page had then.
        newest = max(document.rows, key=lambda row: row.cursor, default=None)
        labels = answers.untrusted(url=document.url, title=newest.title if newest else None)
        answer: Answer = {
            "cursor": document.cursor,
            "totalChars": len(whole),
            "nextOffset": len(whole),
        }
        answer |= labels
        if not args.offset and answers.size_bytes(whole) > answers.room_bytes(answer):
            answer["untrusted"]["outline"] = _outline(rows)
        part = answers.clip(whole[args.offset :], answers.room_bytes(answer))
        answer["untrusted"]["text"] = part
        end = args.offset + len(part)
        return answer | {"nextOffset": end if end < len(whole) else None}


def _under_heading(rows: list[Row], heading: str) -> list[Row]:
    """Return the chunks under a heading, or under a trail such as `Install > Linux`, with their subsections."""
    wanted = _trail_key([heading])
    found = [row for row in rows if wanted in _trail_key(row.headings)]
    if not found:
        raise NotFound(f"the page has no such section. Its outline is:\n{_outline(rows)}")
    return found


def _trail_key(headings: list[str]) -> str:
    """Spell a trail so that `in` matches only whole headings, whatever their case and spacing."""
    words = " > ".join(headings).replace("`", "").casefold().split()
    return f"> {' '.join(words)} >"


def _under_anchor(rows: list[Row], anchor: str) -> list[Row]:
    trail = next((row.headings for row in rows if row.anchor == anchor), None)
    if trail is None:
        return []
    return [row for row in rows if row.headings[: len(trail)] == trail]


def _markdown(rows: list[Row]) -> str:
    blocks = []
    for heading_lines, section in _sections(rows):
        blocks += heading_lines
        blocks += [row.text for row in section if row.text]
    return "\n\n".join(blocks)


def _outline(rows: list[Row]) -> str:
    """List the headings, without the deepest levels if all would be too long."""
    lines = [line for heading_lines, _ in _sections(rows) for line in heading_lines]
    for level in range(_MAX_HEADING_LEVEL, 1, -1):
        outline = "\n".join(line for line in lines if not line.startswith("#" * (level + 1)))
        if answers.size_bytes(outline) <= _OUTLINE_BYTES:
            break
    return answers.clip(outline, _OUTLINE_BYTES)


def _sections(rows: list[Row]) -> list[tuple[list[str], list[Row]]]:
    """Return the chunks of each section, with the Markdown headings that it opens."""
    sections = []
    trail: list[str] = []
    for headings, section in groupby(rows, key=lambda row: row.headings):
        lines = []
        for level, heading in enumerate(headings, start=1):
            is_open = headings[:level] == trail[:level]
            # Text that follows a subsection needs its own heading again.
            if not is_open or level == len(headings):
                lines.append(f"{'#' * min(level, _MAX_HEADING_LEVEL)} {heading}")
        sections.append((lines, list(section)))
        trail = headings
    return sections
