"""Fetching a source's record file, from its URL or through a landing page."""

from collections.abc import Callable
from dataclasses import replace

from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched, Fetcher, Validators
from deltasync.fetch.source_request import source_request
from deltasync.model.credentials import SECRET_MARK
from deltasync.model.source import Source
from deltasync.sync.stage.paged_records import MAX_FILE_BYTES

_ValidatorsByUrl = Callable[[str], Validators | None]


def fetch_file(fetcher: Fetcher, source: Source, validators: _ValidatorsByUrl) -> Fetched:
    """Fetch the file at a source's URL, or the one that its `download` picks on the page there."""
    assert source.records
    if source.records.download:
        url = _linked_url(fetcher, source, source.records.download)
        return _fetch_linked(fetcher, source, url, validators)
    request = source_request(source, source.url)
    return fetcher.get(replace(request, validators=validators, max_bytes=MAX_FILE_BYTES))


def _linked_url(fetcher: Fetcher, source: Source, glob: str) -> str:
    # Imported here, so that a run with only data files does not load the HTML parser.
    from deltasync.records.landing_page import find_download

    # The page is never fetched conditionally: a 304 would not name the link.
    page = fetcher.get(source_request(source, source.url))
    if page.outcome == "gone":
        raise SourceError(page.reason, f"{page.summary} for the landing page: check the URL")
    return find_download(page.body, page.content_type, page.final_url, glob)


def _fetch_linked(
    fetcher: Fetcher, source: Source, url: str, validators: _ValidatorsByUrl
) -> Fetched:
    """Follow the link as a browser would. Of the source's parameters, only secrets go with it."""
    request = replace(
        source_request(source, url),
        method="GET",
        body=None,
        params={name: value for name, value in source.params.items() if SECRET_MARK in value},
        validators=validators,
        max_bytes=MAX_FILE_BYTES,
    )
    which = f"the page links to {url}"
    try:
        response = fetcher.get(request)
    except SourceError as error:
        message = f"{which}: {error}"
        raise SourceError(error.reason, message, error.transient, error.attempts) from None
    if response.outcome == "gone":
        raise SourceError(response.reason, f"{which}, for which {response.summary}", transient=True)
    return response
