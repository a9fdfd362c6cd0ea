"""Noting which response was read, and when, for the audit trail."""

from hashlib import sha256
from urllib.parse import parse_qsl, urlsplit

from deltasync.clock import timestamp
from deltasync.fetch.port import Fetched
from deltasync.fetch.scrub import without_params
from deltasync.model.credentials import names_a_credential
from deltasync.model.source import Source
from deltasync.sync.observations import FetchNote


def fetch_note(response: Fetched, fetched_ms: int) -> FetchNote:
    """Describe a response under its own URL. That of a temporary redirect is often signed, and so a credential."""
    return FetchNote(
        url=response.url,
        fetchedAt=timestamp(fetched_ms),
        sha256=sha256(response.body).hexdigest(),
        sizeBytes=len(response.body),
    )


def record_fetch_note(source: Source, response: Fetched, fetched_ms: int) -> FetchNote:
    """Describe a response of a record source, less any credential that a server put in the link to it."""
    note = fetch_note(response, fetched_ms)
    # The parameters of the source's own URL stand in every row already.
    added = _param_names(response.url) - _param_names(source.url)
    note["url"] = without_params(response.url, frozenset(filter(names_a_credential, added)))
    return note


def _param_names(url: str) -> set[str]:
    return {name for name, _ in parse_qsl(urlsplit(url).query)}
