"""Keeping a source's literal credentials out of what a batch reports."""

from collections.abc import Sequence

from deltasync.fetch.scrub import Scrubber
from deltasync.model.source import Source
from deltasync.sync.messages import BatchResult
from deltasync.sync.observations import FailedTask


def mask_literal_credentials(result: BatchResult, sources: Sequence[Source]) -> None:
    """Mask literal credentials in failures and notices, which can quote a server's error or its link to a page.

    Content is left as it is. Only a name suggests that such a value is a credential, and it may be an ordinary word.
    """
    failures = [each for each in result.observations if isinstance(each, FailedTask)]
    positions = {failure.source for failure in failures}
    positions.update(notice.source for notice in result.notices)
    scrubbers = {position: _scrubber(sources[position]) for position in positions}
    for failure in failures:
        scrubber = scrubbers[failure.source]
        failure.error["message"] = scrubber.text(failure.error["message"])
        if failure.url != failure.requested:  # The task's own URL is an identity.
            failure.url = scrubber.text(failure.url)
    for notice in result.notices:
        notice.message = scrubbers[notice.source].text(notice.message)


def _scrubber(source: Source) -> Scrubber:
    scrubber = Scrubber()
    for credential in source.literal_credentials:
        scrubber.learn(credential)
    return scrubber
