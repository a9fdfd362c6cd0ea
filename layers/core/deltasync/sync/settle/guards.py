"""The guards against reading an outage as a change. `force` lifts them all."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from deltasync.identity.urls import host_of
from deltasync.model.request import Request
from deltasync.model.result import Hold
from deltasync.sync.settle.completeness import Completeness, SourceCompleteness
from deltasync.sync.settle.pages.decide import PageDecisions, paired_again
from deltasync.sync.settle.pages.observed import ObservedPage, ObservedPages
from deltasync.sync.settle.records.decide import RecordSet
from deltasync.sync.settle.sources import CheckedSource, RunSources

_ADVICE = "Check the source, and if it is right, sync with `force`"


@dataclass(frozen=True)
class Guarded:
    """What is left to admit, and the report of what is not."""

    pages: PageDecisions
    record_sets: list[RecordSet]
    holds: list[Hold]


class Removals(NamedTuple):
    amount: int
    out_of: int
    noun: str


def find_identical_pages(request: Request, pages: ObservedPages) -> set[str]:
    """Return the URLs of pages that used to differ and now say the same, as error pages do."""
    if request.force:
        return set()
    by_likeness = defaultdict(list)
    for page in pages.values():
        if page.observations and page.observations[0].likeness:
            by_likeness[page.observations[0].likeness].append(page)
    identical: set[str] = set()
    for group in by_likeness.values():
        former_contents = {
            page.old.content_hashes() for page in group if page.old and page.old.chunks
        }
        if len(former_contents) >= request.guards.min_identical:
            identical.update(page.url for page in group)
    return identical


def apply_guards(
    request: Request,
    sources: RunSources,
    completeness: SourceCompleteness,
    pages: PageDecisions,
    record_sets: list[RecordSet],
) -> Guarded:
    """Hold back the removals that look like an outage, and report all that is held."""
    identical_holds = _report_identical_pages(sources, pages)
    pages, page_holds = _guard_page_removals(request, sources, completeness, pages)
    record_sets, record_holds = _guard_record_removals(request, completeness, record_sets)
    return Guarded(pages, record_sets, identical_holds + page_holds + record_holds)


def removal_hold(
    request: Request, source: str, completeness: Completeness, removals: Removals
) -> Hold | None:
    """Return a hold if these removals are not to be trusted."""
    count, out_of, noun = removals
    if not count or request.force or request.op == "forget":
        return None
    if completeness.empty:
        message = f"it came back empty, so the removal of {count:,} {noun} is held. {_ADVICE}"
        return Hold(source=source, reason="empty", count=count, message=message)

    too_many = (
        count >= request.guards.min_removals and count > out_of * request.guards.removal_share
    )
    if completeness.discovery_changed:
        change = f"its pages are now found {completeness.discovery_changed}"
        message = f"{change}, so the removal of the {count:,} that this misses is held"
    elif too_many:
        message = f"{count:,} of {out_of:,} {noun} would go, so their removal is held"
    else:
        return None
    return Hold(source=source, reason="removals", count=count, message=f"{message}. {_ADVICE}")


def _report_identical_pages(sources: RunSources, pages: PageDecisions) -> list[Hold]:
    counts: Counter[int] = Counter()
    for decision in pages.by_url.values():
        if decision.held:
            counts.update(decision.page.listed_by)
    holds = []
    for position, count in sorted(counts.items()):
        name = sources.by_position[position].name
        message = f"{count:,} of its pages became identical to others, like an error or maintenance page. {_ADVICE}"
        holds.append(Hold(source=name, reason="identical", count=count, message=message))
    return holds


def _guard_page_removals(
    request: Request, sources: RunSources, completeness: SourceCompleteness, pages: PageDecisions
) -> tuple[PageDecisions, list[Hold]]:
    held: set[str] = set()
    holds = []
    for group, source_by_url in _pages_judged_together(request, sources, pages).items():
        removed = [url for url in source_by_url if _is_lost(url, pages)]
        if not removed:
            continue
        source = source_by_url[removed[0]]
        noun = f"pages on {group}" if isinstance(group, str) else "pages"
        removals = Removals(len(removed), len(source_by_url), noun)
        hold = removal_hold(request, source.name, completeness[source.position], removals)
        if hold:
            holds.append(hold)
            held.update(removed, _maintenance_pages(list(source_by_url), pages))
    if not held:
        return pages, []
    # What was to move out of a held page is now new where it arrives.
    remaining = paired_again(change for url, change in pages.changes.items() if url not in held)
    return pages.holding(held, remaining), holds


def _pages_judged_together(
    request: Request, sources: RunSources, pages: PageDecisions
) -> dict[int | str, dict[str, CheckedSource]]:
    """Group the pages that the state has, by source position or by host. Each comes with its source."""
    groups: defaultdict[int | str, dict[str, CheckedSource]] = defaultdict(dict)
    for url, decision in pages.by_url.items():
        for source in _guarding_sources(decision.page, sources):
            groups[_group_of(request, source)].setdefault(url, source)
    return groups


def _guarding_sources(page: ObservedPage, sources: RunSources) -> list[CheckedSource]:
    """Return a page's owners in the request, or else the sources that met it, since their 404 removes it too."""
    if page.old is None:
        return []
    owners = [sources.by_name[name] for name in page.old.owners if name in sources.by_name]
    if owners:
        return owners
    return [sources.by_position[position] for position in sorted(page.gone_for | page.listed_by)]


def _group_of(request: Request, source: CheckedSource) -> int | str:
    """Sources of one page each are judged together by host: alone, none could ever lose enough to be held.

    While a removal is held, such a source also has the page that its URL now redirects to.
    """
    documents = source.known.documents if source.known else 0
    has_few_pages = documents < max(2, request.guards.min_removals)
    if has_few_pages and not source.source.discover:
        return host_of(source.source.url)
    return source.position


def _is_lost(url: str, pages: PageDecisions) -> bool:
    """Tell whether a page is removed without most of its text turning up elsewhere. No outage moves text."""
    if pages.by_url[url].owners or pages.by_url[url].page.is_duplicate:
        return False
    leaving = pages.changes[url].diff.leaving
    moved = sum(chunk.partner is not None for chunk in leaving)
    return 2 * moved <= len(leaving)


def _maintenance_pages(urls: list[str], pages: PageDecisions) -> list[str]:
    """Return a crawl's start page if all its text has gone, and the pages that now say the same.

    A crawl ends at a maintenance page, so it meets too few copies of it for the guard against identical pages.
    """
    diffs = [pages.changes[url].diff for url in urls if url in pages.changes]
    wiped = [pages.by_url[diff.url] for diff in diffs if len(diff.leaving) == len(diff.before)]
    start_likenesses = {
        observation.likeness
        for decision in wiped
        for observation in decision.page.observations
        if observation.kind == "start"
    }
    return [
        decision.page.url
        for decision in wiped
        if decision.accepted and decision.accepted.likeness in start_likenesses
    ]


def _guard_record_removals(
    request: Request, completeness: SourceCompleteness, record_sets: list[RecordSet]
) -> tuple[list[RecordSet], list[Hold]]:
    guarded = []
    holds = []
    for position, group in groupby(record_sets, key=lambda each: each.source.position):
        own_sets = list(group)
        source = own_sets[0].source
        judged = completeness[position]
        if source.records and source.records.status == "read" and not source.records.total:
            judged = judged._replace(empty=True)
        known_records = source.known.records if source.known else 0
        removals = Removals(sum(each.removals for each in own_sets), known_records, "records")
        hold = removal_hold(request, source.name, judged, removals)
        if hold:
            holds.append(hold)
            own_sets = [replace(each, removals=0) for each in own_sets]
        guarded += own_sets
    return guarded, holds
