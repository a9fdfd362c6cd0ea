"""The limits on a document, and the errors that report them."""

from deltasync.errors import SourceError

MAX_TEXT_BYTES = 20 * 2**20
MAX_PDF_BYTES = 64 * 2**20
MAX_PDF_PAGES = 5000
MAX_WORD_BYTES = 64 * 2**20
MAX_WORD_PARTS = 10_000
MAX_NOTEBOOK_BYTES = 64 * 2**20
MAX_RST_BYTES = 2 * 2**20
MAX_OPENAPI_VALUES = 2_000_000
MAX_REFERENCE_DEPTH = 4
MAX_PARSE_CPU_S = 30
# A small Lambda function has a fraction of a core. The stage function's reserve must cover this.
MAX_PARSE_WALL_S = 180
MAX_PARSER_MEMORY_BYTES = 2**30
MAX_TAGS = 1_000_000
MAX_LINES = 500_000
MAX_LINE_CHARS = 1_000_000
MAX_HTML_DEPTH = 512
MAX_MARKDOWN_DEPTH = 64
MAX_JSON_DEPTH = 64
MAX_ATTRIBUTES = 2000
MAX_TABLE_CELLS = 1_000_000
MAX_HEADING_CHARS = 300
MAX_MASK_CHARS = 1000
MASK_BUDGET_S = 2.0

_FIX = "publish it in smaller parts, or leave it out with `exclude`"


def too_large(limit: int, unit: str) -> SourceError:
    return SourceError("too_large", f"the document is over the limit of {limit:,} {unit}: {_FIX}")


def too_deep(limit: int) -> SourceError:
    return SourceError(
        "too_deep",
        f"the document nests more than {limit} levels deep: "
        "fix its markup, or leave it out with `exclude`",
    )


def too_slow() -> SourceError:
    return SourceError("too_slow", f"the document takes too long to read: {_FIX}")


def damaged(cause: str) -> SourceError:
    """Returns the error for a parser's failure. `cause` may quote the document."""
    printable = "".join(char if char.isprintable() else " " for char in cause[:200])
    summary = " ".join(printable.split())
    return SourceError("unreadable", f"the document could not be read ({summary}): is it damaged?")


def check_lines(text: str) -> None:
    """Raises SourceError if the text has too many lines, or a line that is too long."""
    if len(text) <= MAX_LINES:
        return  # too short to break either limit
    if text.count("\n") > MAX_LINES:
        raise too_large(MAX_LINES, "lines")
    if max(map(len, text.split("\n"))) > MAX_LINE_CHARS:
        raise SourceError(
            "line_too_long",
            f"one line or paragraph has over {MAX_LINE_CHARS:,} characters: {_FIX}",
        )
