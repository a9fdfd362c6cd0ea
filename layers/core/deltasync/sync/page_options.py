"""Whose options a page is read with, when several sources list it."""

from deltasync.extract import ReadOptions
from deltasync.log.state import DocumentState
from deltasync.model.source import Source
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.source_config import page_options, restored_page_options


def options_of_owner(leased: LeasedRun, name: str) -> ReadOptions | None:
    """Return a source's page options: the request's, or its last ones if the request leaves it out."""
    if name in leased.positions:
        return page_options(leased.settings, leased.sources[leased.positions[name]])
    known = leased.state.source(name)
    return restored_page_options(known.reading) if known else None


def options_for_page(
    leased: LeasedRun, source: Source, document: DocumentState | None
) -> ReadOptions:
    """Return the options with which `source` reads a page.

    A page that belongs to a source outside the request is read that source's way, or the two would flap.
    """
    if document and document.owners[0] not in leased.positions:
        options = options_of_owner(leased, document.owners[0])
        if options:
            return options
    return page_options(leased.settings, source)


def former_options(
    leased: LeasedRun, document: DocumentState, current: ReadOptions
) -> ReadOptions | None:
    """Return the options that a page's owner had in its last run, unless they are the current ones."""
    owner = leased.state.source(document.owners[0])
    options = restored_page_options(owner.reading) if owner else None
    return None if options == current else options
