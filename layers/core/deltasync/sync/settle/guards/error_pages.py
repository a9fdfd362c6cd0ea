"""Deciding, before any pairing, which pages look like error pages and stay as they were."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from deltasync.model.result import Hold
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.observations import CRAWLED, PageObservation
from deltasync.sync.settle.completeness import judge_completeness
from deltasync.sync.settle.guards.alike import find_alike_pages
from deltasync.sync.settle.guards.collapse import (
    Collapse,
    collapsed_together,
    find_collapses,
    has_lasted,
)
from deltasync.sync.settle.guards.removals import ADVICE
from deltasync.sync.settle.guards.sites import guarding_sources, page_groups
from deltasync.sync.settle.guards.stored_text import StoredText
from deltasync.sync.settle.pages.decide import accepted_observation, remaining_owners
from deltasync.sync.settle.pages.observed import ObservedPage, ObservedPages
from deltasync.sync.settle.sources import RunSources

NAMED_URLS = 5  # in the message of one hold


@dataclass(frozen=True)
class ErrorPages:
    held: set[str] = field(default_factory=set)  # the URLs of the pages that stay as they were
    hiding_others: set[str] = field(default_factory=set)  # their sources' absences prove nothing
    collapses: dict[str, Collapse] = field(default_factory=dict)  # held or confirmed
    holds: list[Hold] = field(default_factory=list)


def find_error_pages(leased: LeasedRun, sources: RunSources, pages: ObservedPages) -> ErrorPages:
    """Find the pages that collapsed or became alike, and report those that are held."""
    request = leased.settings
    changed = {} if request.force else _changed_pages(leased, sources, pages)
    if not changed:
        return ErrorPages()
    stored = StoredText(leased.state)
    groups = page_groups(request, sources, pages.values())
    # A reading that does not count changes nothing, but still shows how far an outage goes.
    witnesses = _read_only_by_others(pages, changed)
    answers_by_url = changed | witnesses
    alike = find_alike_pages(request, groups, pages, answers_by_url, stored) - witnesses.keys()
    found = find_collapses(leased, sources, pages, answers_by_url, stored)
    collapses = {url: each for url, each in found.items() if each.answer.url in changed}
    together = (collapsed_together(request, groups, pages, found) & collapses.keys()) - alike
    waiting = {url for url, collapse in collapses.items() if not has_lasted(leased, collapse)}
    waiting -= alike | together

    answers = [collapses[url].answer for url in together | waiting]
    site_wide = alike | {collapses[url].answer.url for url in together}
    return ErrorPages(
        held=alike | together | waiting | {answer.url for answer in answers},
        hiding_others=site_wide | {answer.url for answer in answers if answer.kind in CRAWLED},
        collapses=collapses,
        holds=[
            *_report_alike(sources, [pages[url] for url in alike]),
            *_report_together(sources, [pages[url] for url in together]),
            *_report_waiting(leased, sources, {url: collapses[url] for url in waiting}),
        ],
    )


def _changed_pages(
    leased: LeasedRun, sources: RunSources, pages: ObservedPages
) -> dict[str, PageObservation]:
    """Return, by URL, the observations that would change a page if no guard held it."""
    completeness = judge_completeness(sources, pages, set())
    changed = {}
    for url, page in pages.items():
        if all(observation.chunks is None for observation in page.observations):
            continue
        owners = remaining_owners(page, sources, completeness)
        accepted = accepted_observation(leased, page, owners[0])
        if accepted and accepted.chunks is not None:
            changed[url] = accepted
    return changed


def _read_only_by_others(
    pages: ObservedPages, changed: dict[str, PageObservation]
) -> dict[str, PageObservation]:
    """Return, by URL, the readings of pages whose owner did not read them, as when its feed is down."""
    return {
        url: page.observations[0]
        for url, page in pages.items()
        if url not in changed
        and page.observations
        and all(observation.chunks is not None for observation in page.observations)
    }


def _report_alike(sources: RunSources, pages: list[ObservedPage]) -> Iterable[Hold]:
    for name, urls in _urls_by_source(sources, pages).items():
        what = f"{len(urls):,} of its pages became like others, as error or maintenance pages do"
        message = f"{what}: {_some(urls)}. {ADVICE}"
        yield Hold(source=name, reason="identical", count=len(urls), message=message)


def _report_together(sources: RunSources, pages: list[ObservedPage]) -> Iterable[Hold]:
    for name, urls in _urls_by_source(sources, pages).items():
        what = f"{_some(urls)} lost most text along with much of the site, as in an outage"
        yield Hold(source=name, reason="removals", count=len(urls), message=f"{what}. {ADVICE}")


def _report_waiting(
    leased: LeasedRun, sources: RunSources, collapses: dict[str, Collapse]
) -> Iterable[Hold]:
    pages = [collapse.page for collapse in collapses.values()]
    for name, urls in _urls_by_source(sources, pages).items():
        own = [collapses[url] for url in urls]
        old_chars = sum(collapse.old_chars for collapse in own)
        new_chars = sum(collapse.answer.chars for collapse in own)
        due_s = max(each.since_ms for each in own) / 1000 + leased.settings.guards.confirm_secs
        due = f"{datetime.fromtimestamp(due_s, UTC):%Y-%m-%d %H:%M:%S} UTC"
        message = (
            f"{_some(urls)} shrank from {old_chars:,} to {new_chars:,} characters, as in an outage. "
            f"That is held until a sync after {due} still finds it so, or one with `force`"
        )
        yield Hold(source=name, reason="removals", count=len(urls), message=message)


def _urls_by_source(sources: RunSources, pages: list[ObservedPage]) -> dict[str, list[str]]:
    """Sort the URLs of pages under the names of the sources that answer for them, in the order of the request."""
    by_position = defaultdict(list)
    for page in pages:
        positions = page.listed_by or {each.position for each in guarding_sources(page, sources)}
        for position in positions:
            by_position[position].append(page.url)
    return {
        sources.by_position[position].name: sorted(urls)
        for position, urls in sorted(by_position.items())
    }


def _some(urls: list[str]) -> str:
    named = ", ".join(urls[:NAMED_URLS])
    others = len(urls) - NAMED_URLS
    return f"{named} and {others:,} more" if others > 0 else named
