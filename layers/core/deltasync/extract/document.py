"""The way from bytes to a document. Readers are imported on first use, since start-up time counts."""

from deltasync.decoding import decode, markup_as_utf8
from deltasync.errors import SourceError
from deltasync.extract import limits
from deltasync.extract.blocks import Heading, Reading
from deltasync.extract.masks import Masks
from deltasync.extract.model import Document, Explanation, ReadOptions
from deltasync.extract.sections import label, to_chunks
from deltasync.extract.sniff import choose_reader
from deltasync.identity.urls import resolve


def read_document(
    body: bytes,
    *,
    url: str,
    content_type: str | None,
    options: ReadOptions,
    want_links: bool = False,
) -> Document:
    """Raises SourceError, and nothing else, for whatever cannot be read."""
    return _read(body, url, content_type, options, want_links, explaining=False)[0]


def explain(
    body: bytes,
    *,
    url: str,
    content_type: str | None,
    options: ReadOptions,
    want_links: bool = False,
) -> Explanation:
    """As `read_document`, with an account of what was kept and dropped."""
    document, reading = _read(body, url, content_type, options, want_links, explaining=True)
    return Explanation(document, reading.main, reading.reason, reading.dropped)


def check_selector(css: str) -> None:
    """Raises ValueError, with the cause, unless `css` can serve in `select` or `drop`."""
    from deltasync.extract.html import parsing

    parsing.check_selector(css)


def _read(
    body: bytes,
    url: str,
    content_type: str | None,
    options: ReadOptions,
    want_links: bool,
    explaining: bool,
) -> tuple[Document, Reading]:
    try:
        reader = choose_reader(body, url, content_type)
        limit = limits.MAX_PDF_BYTES if reader == "pdf" else limits.MAX_TEXT_BYTES
        if len(body) > limit:
            raise limits.too_large(limit, "bytes")
        if reader == "html":
            from deltasync.extract.html.page import read_html

            reading = read_html(
                markup_as_utf8(body, content_type), url, options, want_links, explaining
            )
        else:
            reader, reading = _read_plain(reader, body, content_type, options, want_links)
        return _finish(reader, reading, url, options), reading
    except (SourceError, ImportError):
        raise
    except Exception as error:
        # Parsers raise all manner of things on damaged input, and one bad page must not end a run.
        cause = label(f"{type(error).__name__}: {error}"[:200], None)
        raise SourceError(
            "unreadable", f"the document could not be read ({cause}): is it damaged?"
        ) from error


def _read_plain(
    reader: str, body: bytes, content_type: str | None, options: ReadOptions, want_links: bool
) -> tuple[str, Reading]:
    """The formats that have no page furniture."""
    from deltasync.extract.text import read_text

    if reader == "pdf":
        from deltasync.extract.pdf import read_pdf

        return reader, read_pdf(body)
    text = decode(body, content_type).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    if reader in ("json", "json_or_text"):
        from deltasync.extract.json import read_json

        try:
            return "json", read_json(text, options.chunk_size_chars)
        except ValueError:
            if reader == "json":
                raise
    limits.check_lines(text)
    if reader == "markdown":
        from deltasync.extract.markdown import read_markdown

        return reader, read_markdown(text, want_links)
    return "text", read_text(text)


def _finish(reader: str, reading: Reading, url: str, options: ReadOptions) -> Document:
    masks = Masks(options.mask) if options.mask else None
    links = _resolve_all(reading.targets, url, reading.base) if reading.targets else []
    chunks = to_chunks(reading.items, masks, options.chunk_size_chars)
    if not chunks and not reading.gate and not (links and reading.only_leads_on):
        raise SourceError(
            "empty", "the document has no text: if it is really gone, have it answer 404 or 410"
        )
    title = reading.title or next(
        (item.text for item in reading.items if isinstance(item, Heading)), ""
    )
    return Document(reader, label(title, masks), chunks, links, reading.gate)


def _resolve_all(targets: list[str], url: str, base: str | None) -> list[str]:
    base = (base and resolve(base, url)) or url
    references = dict.fromkeys([target.partition("#")[0].strip() for target in targets])
    return list(
        dict.fromkeys(
            [link for reference in references if reference and (link := resolve(reference, base))]
        )
    )
