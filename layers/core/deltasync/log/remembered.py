"""How the state keeps a source's options, so that the source can be checked again by its name alone."""

from typing import Any

from deltasync.log.state import SourceState
from deltasync.model.request import DEFAULT_CHUNK_SIZE_CHARS, Request
from deltasync.model.source import Source

NOT_REMEMBERED = (
    "its options are not remembered: sync it once with its URL and all its options, "
    "and write any credential as ${secret:NAME}"
)


def options_to_remember(request: Request, source: Source) -> dict[str, Any] | None:
    """Return all of a source but its name and URL, or None if it has a literal credential."""
    if source.has_literal_credentials:
        return None
    options = source.as_given()
    for kept_elsewhere in ("name", "url", "chunkSizeChars"):
        options.pop(kept_elsewhere, None)
    chunk_size_chars = request.chunk_size_of(source)
    if chunk_size_chars != DEFAULT_CHUNK_SIZE_CHARS:
        options["chunkSizeChars"] = chunk_size_chars
    return options


def remembered_source(name: str, known: SourceState) -> dict[str, Any] | None:
    """Return a source as a request would give it, or None if its options are not remembered."""
    if known.options is None:
        return None
    named = {} if name == known.url else {"name": name}
    return {**named, "url": known.url, **known.options}
