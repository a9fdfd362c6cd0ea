"""Keeping one URL for a page that a site offers under several."""

from collections import defaultdict
from collections.abc import Set
from dataclasses import replace

from deltasync.identity.sessions import AMBIGUOUS_PARAMS, clean_url
from deltasync.model.request import Request
from deltasync.sync.observations import DISCOVERED
from deltasync.sync.settle.completeness import SourceCompleteness
from deltasync.sync.settle.pages.decide import remaining_owners
from deltasync.sync.settle.pages.observed import ObservedPages
from deltasync.sync.settle.pages.traps import Trap, changing_params_notices, find_trap
from deltasync.sync.settle.pages.twins import TwinRules, Twins, find_twins, twins_to_remember
from deltasync.sync.settle.site_notices import site_notices
from deltasync.sync.settle.sources import CheckedSource, RunSources


def fold_duplicates(
    request: Request,
    sources: RunSources,
    completeness: SourceCompleteness,
    pages: ObservedPages,
    held: Set[str],
) -> tuple[RunSources, ObservedPages]:
    """Mark the pages that duplicate another, and return the sources with what there is to say of their sites."""
    sites = {source.name: source for source in sources if source.site}
    if not sites:
        return sources, pages
    rules = TwinRules(
        owners=lambda page: remaining_owners(page, sources, completeness),
        given=_given_urls(sources, pages),
        held=held,
        force=request.force,
    )
    twins = find_twins(pages.values(), rules)
    kept_for = _former_spellings(pages, sites, rules) | twins.kept_for
    traps = {name: find_trap(source, pages, kept_for.keys()) for name, source in sites.items()}
    for trap in filter(None, traps.values()):
        kept_for |= trap.kept_for

    folded = _with_twins_noted(pages, twins)
    for url in kept_for.keys() - held:
        folded[url] = replace(pages[url], is_duplicate=True)
    by_name = dict(sources.by_name)
    for name, source in sites.items():
        by_name[name] = _reported(source, folded, kept_for, twins, traps[name])
    by_position = {source.position: source for source in by_name.values()}
    remaining = {url: page for url, page in folded.items() if page.old or not page.is_duplicate}
    return replace(sources, by_name=by_name, by_position=by_position), remaining


def _given_urls(sources: RunSources, pages: ObservedPages) -> set[str]:
    """Return the URLs that a user gave, or may have given to a source outside the request."""
    urls: set[str] = set()
    for source in sources:
        urls.update(page.url for page in source.pages if page.kind not in DISCOVERED)
        if source.source.is_local:  # Two files are two pages, however alike their names.
            urls.update(page.url for page in source.pages)
        if source.site is None or source.site.method == "crawl":
            urls.add(source.source.url)
    for url, page in pages.items():
        if any(name not in sources.by_name for name in page.old_owners):
            urls.add(url)
    return urls


def _former_spellings(
    pages: ObservedPages, sites: dict[str, CheckedSource], rules: TwinRules
) -> dict[str, str]:
    """Find the pages that were stored with a session id or a dropped parameter, and were now read without it."""
    kept_for = {}
    for page in pages.values():
        is_left_over = page.old and not page.listed_by and page.url not in rules.given
        if not is_left_over or not set(page.old_owners) <= sites.keys():
            continue
        names = sites[page.old_owners[0]].source.drop_params
        if not rules.owners(page):  # It goes in any case, so a wrong guess loses nothing.
            names += AMBIGUOUS_PARAMS
        clean = pages.get(clean_url(page.url, names))
        if clean is None or not clean.observations or clean.url in rules.held:
            continue
        if set(page.old_owners) <= set(rules.owners(clean)):
            kept_for[page.url] = clean.url
    return kept_for


def _with_twins_noted(pages: ObservedPages, twins: Twins) -> ObservedPages:
    by_keeper: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for url, keeper in twins.kept_for.items():
        by_keeper[keeper][url] = url in twins.differing
    read = {url for url, page in pages.items() if page.observations}
    noted = dict(pages)
    for url, page in pages.items():
        if url in by_keeper or (page.old and page.old.twins):
            noted[url] = replace(page, twins=twins_to_remember(page, by_keeper[url], read))
    return noted


def _reported(
    source: CheckedSource,
    pages: ObservedPages,
    kept_for: dict[str, str],
    twins: Twins,
    trap: Trap | None,
) -> CheckedSource:
    read = {page.url for page in source.pages if page.status in ("read", "same")}
    notices = site_notices(source, pages, sorted(read & twins.differing))
    if trap is None:
        notices += changing_params_notices(source, pages)
    return replace(
        source,
        duplicates=len(read) - len({kept_for.get(url, url) for url in read}),
        trap=trap.message if trap else None,
        notices=source.notices + notices,
    )
