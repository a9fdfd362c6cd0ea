"""Holding back the removal of many pages or records at once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import NamedTuple

from deltasync.identity.ids import key_text
from deltasync.model.request import Request
from deltasync.model.result import Hold
from deltasync.sync.settle.completeness import Completeness, SourceCompleteness
from deltasync.sync.settle.guards.sites import PageGroup, page_groups
from deltasync.sync.settle.pages.decide import PageDecisions, paired_again
from deltasync.sync.settle.records.decide import RecordSet
from deltasync.sync.settle.sources import RunSources

ADVICE = "Check the source, and if it is right, sync with `force`"
FEWEST_LOST_PAGES = 3
NAMED_REMOVALS = 3  # in the message of one hold
MAX_NAME_CHARS = 120


class Removals(NamedTuple):
    amount: int
    out_of: int
    noun: str
    names: Iterable[str]  # read only if they are held
    site_wide: bool = False  # the whole site seems to be down, so it counts however small it is


def removal_hold(
    request: Request, source: str, completeness: Completeness, removals: Removals
) -> Hold | None:
    """Return a hold if these removals are not to be trusted."""
    count, out_of, noun, names, site_wide = removals
    if not count or request.force or request.op == "forget":
        return None
    if completeness.empty:
        message = (
            f"it came back empty, so the removal of {count:,} {noun} is held. {_advice(names)}"
        )
        return Hold(source=source, reason="empty", count=count, message=message)

    too_many = (
        count >= request.guards.min_removals and count > out_of * request.guards.removal_share
    )
    if completeness.discovery_changed:
        change = f"its pages are now found {completeness.discovery_changed}"
        message = f"{change}, so the removal of the {count:,} that this misses is held"
    elif too_many or site_wide:
        message = f"{count:,} of {out_of:,} {noun} would go, so their removal is held"
    else:
        return None
    return Hold(
        source=source, reason="removals", count=count, message=f"{message}. {_advice(names)}"
    )


def _advice(names: Iterable[str]) -> str:
    """Name a few of the pages or records, so that a person can look them up in the source."""
    examples = "; ".join(name[:MAX_NAME_CHARS] for name in islice(names, NAMED_REMOVALS))
    return f"That includes {examples}. {ADVICE}" if examples else ADVICE


def guard_page_removals(
    request: Request, sources: RunSources, completeness: SourceCompleteness, pages: PageDecisions
) -> tuple[PageDecisions, list[Hold]]:
    """Return the decisions with the doubtful removals held, and the holds."""
    held: set[str] = set()
    holds = []
    for group in page_groups(request, sources, (each.page for each in pages.by_url.values())):
        source_by_url = group.source_by_url
        removed = [url for url in source_by_url if _is_lost(url, pages)]
        if not removed:
            continue
        source = source_by_url[removed[0]]
        noun = f"pages on {group.host}" if group.host else "pages"
        maintenance_pages = _maintenance_pages(list(source_by_url), pages)
        ends_at_maintenance = bool(maintenance_pages) and group.is_nearly_all(len(removed) + 1)
        shared_targets = _shared_targets(removed, pages)
        all_lead_to_one = group.is_nearly_all(max(shared_targets.values(), default=0))
        site_wide = ends_at_maintenance or all_lead_to_one or _lists_only_lost_pages(group, pages)
        removals = Removals(len(removed), len(source_by_url), noun, sorted(removed), site_wide)
        hold = removal_hold(request, source.name, completeness[source.position], removals)
        if hold:
            holds.append(hold)
            held.update(removed, maintenance_pages, shared_targets)
    if not held:
        return pages, []
    # What was to move out of a held page is now new where it arrives.
    remaining = paired_again(change for url, change in pages.changes.items() if url not in held)
    return pages.holding(held, remaining), holds


def _is_lost(url: str, pages: PageDecisions) -> bool:
    """Tell whether a page is removed without most of its text turning up elsewhere. No outage moves text."""
    if pages.by_url[url].owners or pages.by_url[url].page.is_duplicate:
        return False
    leaving = pages.changes[url].diff.leaving
    moved = sum(chunk.partner is not None for chunk in leaving)
    return 2 * moved <= len(leaving)


def _lists_only_lost_pages(group: PageGroup, pages: PageDecisions) -> bool:
    """Tell whether a site still lists all its pages, and has none of them, as when a deployment failed."""
    if group.host or len(group.source_by_url) < FEWEST_LOST_PAGES:
        return False
    return all(
        pages.by_url[url].page.gone_for and _is_lost(url, pages) for url in group.source_by_url
    )


def _shared_targets(removed: list[str], pages: PageDecisions) -> dict[str, int]:
    """Return the new pages to which several removed ones redirect, each with the number of those."""
    removed_urls = set(removed)
    counts = {}
    for url in pages.changes:
        page = pages.by_url[url].page
        redirected = removed_urls & {observation.requested for observation in page.observations}
        if page.old is None and len(redirected) > 1:
            counts[url] = len(redirected)
    return counts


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
        if observation.kind == "start" and not observation.reread
    }
    return [
        decision.page.url
        for decision in wiped
        if decision.accepted
        and not decision.accepted.reread
        and decision.accepted.likeness in start_likenesses
    ]


def guard_record_removals(
    request: Request, completeness: SourceCompleteness, record_sets: list[RecordSet]
) -> tuple[list[RecordSet], list[Hold]]:
    """Return the record sets without the removals that are held, and the holds."""
    guarded = []
    holds = []
    for position, group in groupby(record_sets, key=lambda each: each.source.position):
        own_sets = list(group)
        source = own_sets[0].source
        judged = completeness[position]
        if source.records and source.records.status == "read" and not source.records.total:
            judged = judged._replace(empty=True)
        known_records = source.known.records if source.known else 0
        count = sum(each.real_removals for each in own_sets)
        removals = Removals(count, known_records, "records", _removed_keys(own_sets))
        hold = removal_hold(request, source.name, judged, removals)
        if hold:
            holds.append(hold)
            own_sets = [replace(each, removals=0) for each in own_sets]
        guarded += own_sets
    return guarded, holds


def _removed_keys(record_sets: list[RecordSet]) -> Iterator[str]:
    for record_set in record_sets:
        if record_set.real_removals:
            yield from (key_text(each.path) for each in record_set.removed() if not each.cause)
