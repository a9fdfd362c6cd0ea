"""Deciding what becomes of each page, and pairing the chunks that arrive with those that leave."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import NamedTuple

from deltasync.delta.pairing import Diff, pair
from deltasync.log.state import NEVER_READ
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.observations import PageObservation
from deltasync.sync.page_options import options_of_owner
from deltasync.sync.settle.completeness import SourceCompleteness
from deltasync.sync.settle.pages.observed import ObservedPage, ObservedPages
from deltasync.sync.settle.sources import CheckedSource, RunSources
from deltasync.sync.source_config import page_rules_fingerprint


class PageDecision(NamedTuple):
    page: ObservedPage
    owners: list[str]  # after the run; a page with none is removed
    accepted: PageObservation | None = None  # the observation that counts
    held: bool = False  # by a guard or the ceiling: the page stays as it was

    @classmethod
    def hold(cls, page: ObservedPage) -> "PageDecision":
        return cls(page, page.old_owners, held=True)


class PageChange(NamedTuple):
    """How the chunks of one page change."""

    source: int  # the position of the source that answers for it
    diff: Diff


@dataclass(frozen=True)
class PageDecisions:
    by_url: dict[str, PageDecision]
    changes: dict[str, PageChange]  # paired; in the order of their sources, and then of their URLs

    def holding(self, urls: Set[str], changes: Iterable[PageChange]) -> "PageDecisions":
        """Return these decisions with some pages held, and with the changes that then remain."""
        held = {url: PageDecision.hold(self.by_url[url].page) for url in urls}
        return PageDecisions(self.by_url | held, {change.diff.url: change for change in changes})


def decide_pages(
    leased: LeasedRun,
    sources: RunSources,
    completeness: SourceCompleteness,
    pages: ObservedPages,
    held: Set[str],
) -> PageDecisions:
    """Decide on every page. Those in `held` stay as they were."""
    decisions = {}
    changes = []
    for url, page in pages.items():
        if url in held:
            decisions[url] = PageDecision.hold(page)
            continue
        owners = remaining_owners(page, sources, completeness)
        accepted = accepted_observation(leased, page, owners[0]) if owners else None
        decisions[url] = PageDecision(page, owners, accepted)
        if not owners:
            changes.append(PageChange(_remover(page, sources), Diff(url, page.old_chunks, [])))
        elif accepted and accepted.chunks is not None:
            changes.append(PageChange(accepted.source, Diff(url, page.old_chunks, accepted.chunks)))
    changes.sort(key=lambda change: (change.source, change.diff.url))
    pair([change.diff for change in changes])
    return PageDecisions(decisions, {change.diff.url: change for change in changes})


def paired_again(changes: Iterable[PageChange]) -> list[PageChange]:
    """Return copies of these changes, whose chunks are paired among themselves only."""
    copies = [PageChange(source, Diff(old.url, old.before, old.after)) for source, old in changes]
    pair([copy.diff for copy in copies])
    return copies


def remaining_owners(
    page: ObservedPage, sources: RunSources, completeness: SourceCompleteness
) -> list[str]:
    """Return the sources that have a page after this run. A page is judged removed when there is none.

    That takes evidence for each source that had it: either the page is gone and nobody read it,
    or the source was complete and did not list it.
    """
    if page.is_duplicate:
        return []
    owners = []
    for name in page.old_owners:
        source = sources.by_name.get(name)
        # A source that is left out of the request has said nothing.
        released = (
            source is not None
            and completeness[source.position].complete
            and source.position not in page.listed_by
            and not _may_have_lost_its_alias(page, source)
        )
        if not released:
            owners.append(name)
    if page.gone_for and not page.observations:
        return [name for name in owners if not is_gone_for(name, page, sources)]
    for position in sorted(page.listed_by):
        name = sources.by_position[position].name
        if name not in owners:
            owners.append(name)
    # A page that has left all its feeds is kept. But if another source has it, that one's options must count.
    following = [name for name in owners if not has_left_feed(name, page, sources, completeness)]
    return _in_request_order(following or owners, sources)


def is_gone_for(owner: str, page: ObservedPage, sources: RunSources) -> bool:
    """Tell whether a page that was found gone is so for this owner. Other headers or params may get another answer."""
    finders = {sources.by_position[position].name for position in page.gone_for}
    if owner in finders:
        return True
    return owner in sources.plain_requesters and not finders.isdisjoint(sources.plain_requesters)


def has_left_feed(
    owner: str, page: ObservedPage, sources: RunSources, completeness: SourceCompleteness
) -> bool:
    """Tell whether this owner is a feed that was read in full, and no longer lists the page."""
    source = sources.by_name.get(owner)
    if source is None or source.site is None or source.site.method != "feed":
        return False
    was_read = completeness[source.position].discovery_complete
    return was_read and source.position not in page.listed_by


def _may_have_lost_its_alias(page: ObservedPage, source: CheckedSource) -> bool:
    """Tell whether a URL that failed may lead to this page. The aliases of a page that `repair` rebuilt are unknown."""
    is_rebuilt = page.old is not None and page.old.seen["reading"] == NEVER_READ
    return is_rebuilt and any(failure.error["transient"] for failure in source.failures)


def _in_request_order(owners: list[str], sources: RunSources) -> list[str]:
    """Sort the sources of the request among themselves. Those that it leaves out keep their places."""
    if len(owners) < 2:
        return owners
    in_request = [name for name in owners if name in sources.by_name]
    in_request.sort(key=lambda name: sources.by_name[name].position)
    ordered = iter(in_request)
    return [next(ordered) if name in sources.by_name else name for name in owners]


def accepted_observation(
    leased: LeasedRun, page: ObservedPage, owner: str
) -> PageObservation | None:
    """Choose the observation that counts.

    It must have been read with the owner's options, or a second source would flip the page when the first fails.
    """
    if page.old is None:
        return min(page.observations, key=_precedence)
    options = options_of_owner(leased, owner)
    if options is None:
        return None
    rules = page_rules_fingerprint(options)
    read_as_owner = [
        observation
        for observation in page.observations
        if (observation.seen or page.old.seen)["reading"] == rules
    ]
    return min(read_as_owner, key=_precedence, default=None)


def _precedence(observation: PageObservation) -> tuple[int, bool, str]:
    redirected = observation.requested != observation.url
    return observation.source, redirected, observation.requested


def _remover(page: ObservedPage, sources: RunSources) -> int:
    """Return the source that answers for a removal: its first owner in the request, or else who found it gone."""
    for name in page.old_owners:
        if name in sources.by_name:
            return sources.by_name[name].position
    return min(page.gone_for)
