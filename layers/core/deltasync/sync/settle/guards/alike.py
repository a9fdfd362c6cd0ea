"""Finding the pages that used to differ and now say the same, as error pages do."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from statistics import median

from deltasync.model.request import Request
from deltasync.sync.observations import PageObservation
from deltasync.sync.settle.guards.collapse import is_collapse
from deltasync.sync.settle.guards.sites import PageGroup
from deltasync.sync.settle.guards.stored_text import StoredText
from deltasync.sync.settle.pages.observed import ObservedPage, ObservedPages
from deltasync.sync.settle.pages.twins import plain_spelling

LENGTH_TOLERANCE = 0.1


def find_alike_pages(
    request: Request,
    groups: list[PageGroup],
    pages: ObservedPages,
    changed: Mapping[str, PageObservation],
    stored: StoredText,
) -> set[str]:
    """Return the URLs of the pages that became identical, or alike apart from ids, numbers and their own names."""
    by_likeness = defaultdict(list)
    by_template = defaultdict(list)
    for url, answer in changed.items():
        if answer.likeness and not answer.reread:
            by_likeness[answer.likeness].append(pages[url])
        if answer.template and not answer.reread:
            by_template[answer.template].append(pages[url])

    alike: set[str] = set()
    for same in by_likeness.values():
        contents = {page.url: page.old.content_hashes() for page in same if page.old}
        if _were_many(request, groups, contents):
            alike.update(page.url for page in same)
    for same in by_template.values():
        # With each page taken as distinct, which spares most runs any reading of the log.
        could_be_many = _were_many(request, groups, {page.url: page.url for page in same})
        if could_be_many and _were_many(request, groups, _former_kinds(same, changed, stored)):
            alike.update(page.url for page in same)
    return alike | _resembling(alike, groups, pages, changed)


def _resembling(
    alike: set[str],
    groups: list[PageGroup],
    pages: ObservedPages,
    changed: Mapping[str, PageObservation],
) -> set[str]:
    """Return the other pages of those sites that lost all their text to one about as long as the error page.

    No mask catches every id, and a page's title may be a word of the error message.
    """
    resembling = set()
    for group in groups:
        lengths = [changed[url].chars for url in alike & group.source_by_url.keys()]
        if not lengths:
            continue
        usual_chars = median(lengths)
        for url in group.source_by_url.keys() & changed.keys():
            answer = changed[url]
            old_digests = {chunk[1] for chunk in pages[url].old_chunks}
            is_replaced = old_digests.isdisjoint(chunk[1] for chunk in answer.chunks or [])
            is_as_long = abs(answer.chars - usual_chars) <= usual_chars * LENGTH_TOLERANCE
            if is_replaced and is_as_long and not answer.reread:
                resembling.add(url)
    return resembling


def _were_many(request: Request, groups: list[PageGroup], former: Mapping[str, Hashable]) -> bool:
    """Tell whether pages, given with what each used to say, were many different ones, or nearly all of a site."""
    distinct = len(set(former.values()))
    are_twins = len(set(map(plain_spelling, former))) < 2
    if distinct < 2 or are_twins:
        return False
    if distinct >= request.guards.min_identical:
        return True
    for group in groups:
        in_group = {former[url] for url in former.keys() & group.source_by_url.keys()}
        if group.is_nearly_all(len(in_group)):
            return True
    return False


def _former_kinds(
    same: list[ObservedPage], changed: Mapping[str, PageObservation], stored: StoredText
) -> dict[str, Hashable]:
    """Return, for pages that now share a template, a value that is equal for those that were alike already.

    So pages of one template may all change their prices, and error pages that were committed may heal.
    """
    now_share_headings = len({_sections(changed[page.url].chunks or []) for page in same}) == 1
    kinds: dict[str, Hashable] = {}
    for page in same:
        answer = changed[page.url]
        if not page.old_chunks:
            continue
        is_recovery = is_collapse(answer.chars, stored.chars(page.old_chunks))
        if is_recovery:
            continue
        template = stored.template(page)
        if template == answer.template:
            continue
        # Pages of one template still differ in their headings, until an error page takes those too.
        headings = _sections(page.old_chunks) if now_share_headings else None
        kinds[page.url] = (template or page.url, headings)
    return kinds


def _sections(chunks: list[list[str]]) -> frozenset[str]:
    return frozenset(chunk[0] for chunk in chunks)
