"""Twins: spellings of one URL, such as `/docs/` and `/docs/index.html`, that are one page while they say the same."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, field

from deltasync.sync.settle.pages.observed import ObservedPage

_SCHEME_AND_WWW = re.compile(r"^https?://(?:www\.)?")
_ENDING = re.compile(r"(?:/(?:index|default)(?:\.(?:[sx]?html?|php|aspx?|jsp|cfm))?|\.html?)?/*$")


@dataclass
class Twins:
    kept_for: dict[str, str] = field(default_factory=dict)  # a twin's URL -> that of its page
    differing: set[str] = field(default_factory=set)  # twins that wait for the next run


@dataclass(frozen=True)
class TwinRules:
    """What a run knows that bears on the choice."""

    owners: Callable[[ObservedPage], list[str]]  # after the run, if no twin were folded
    given: Set[str]  # the URLs that users gave, which are never folded
    held: Set[str]
    force: bool


def find_twins(pages: Iterable[ObservedPage], rules: TwinRules) -> Twins:
    """Choose one page among each group of twins."""
    groups = defaultdict(list)
    for page in pages:
        groups[plain_spelling(page.url)].append(page)
    twins = Twins()
    for group in groups.values():
        if len(group) > 1:
            _choose([page for page in group if rules.owners(page)], rules, twins)
    return twins


def plain_spelling(url: str) -> str:
    """Return a value that is equal for URLs that could be twins."""
    address, _, query = _SCHEME_AND_WWW.sub("", url).partition("?")
    params = "&".join(sorted(query.split("&")))
    return _ENDING.sub("", address.lower()) + "?" + params


def _choose(group: list[ObservedPage], rules: TwinRules, twins: Twins) -> None:
    def preference(page: ObservedPage) -> tuple[bool, bool, bool, int, str]:
        is_plain_http = page.url.startswith("http:")
        return page.url not in rules.given, page.old is None, is_plain_http, len(page.url), page.url

    kept: list[ObservedPage] = []
    for page in sorted(group, key=preference):
        same = (other for other in kept if _is_same_page(page, other, rules))
        keeper = next(same, None)
        if keeper is None:
            kept.append(page)
            continue
        twins.kept_for[page.url] = keeper.url
        if _answered(keeper, rules) and page.content != keeper.content:
            twins.differing.add(page.url)


def _answered(page: ObservedPage, rules: TwinRules) -> bool:
    return bool(page.observations) and page.url not in rules.held


def _is_same_page(twin: ObservedPage, keeper: ObservedPage, rules: TwinRules) -> bool:
    if twin.url in rules.given or twin.url in rules.held or not twin.observations:
        return False
    if not set(rules.owners(twin)) <= set(rules.owners(keeper)):
        return False
    if not twin.content:  # A page with no text is like any other such page.
        return False
    says_the_same = twin.content == keeper.content
    keeper_answered = _answered(keeper, rules)
    if twin.old:  # Taking its chunks away needs today's word from both.
        return says_the_same and keeper_answered
    if says_the_same:
        return True
    if keeper.old is None or (rules.force and keeper_answered):
        return False
    return waits_for_its_page(twin, keeper, keeper_answered)


def waits_for_its_page(twin: ObservedPage, keeper: ObservedPage, keeper_answered: bool) -> bool:
    """Tell whether a twin that differs from its page is still taken for it.

    Caches make one of the two change first. So a twin must differ in two runs, in which its page answered.
    """
    assert keeper.old, "only a known page has twins"
    differed_before = keeper.old.twins.get(twin.url)
    if differed_before is None:  # It has not been seen as a twin.
        return twin.content == keeper.old_content
    return not keeper_answered or not differed_before


def twins_to_remember(page: ObservedPage, now: dict[str, bool], read: Set[str]) -> dict[str, bool]:
    """Return a page's twins for the state. One that gave no answer in this run stays a twin."""
    before = page.old.twins if page.old else {}
    silent = {url: False for url in before if url not in read}
    return silent | now
