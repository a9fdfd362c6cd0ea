"""The copies that a trapped crawl found, and what to tell its user."""

import re
from collections import Counter, defaultdict
from collections.abc import Set
from dataclasses import dataclass
from os.path import commonprefix

import orjson

from deltasync.discover.scope import Scope
from deltasync.identity.urls import origin_of
from deltasync.model.result import Notice
from deltasync.sync.settle.pages.observed import ObservedPage, ObservedPages
from deltasync.sync.settle.site_notices import short_url
from deltasync.sync.settle.sources import CheckedSource

MIN_COPIES = 5
MIN_MOVED_PAGES = 3
MAX_NAMED_PARAMS = 3
MAX_HINT_CHARS = 80
_PARAM = re.compile(r"[?&;]([^?&;/=]+)=([^?&;]*)")
_LOOP = re.compile(r"((?:/[^/?]+){1,3}?)\1/")


@dataclass(frozen=True)
class Trap:
    kept_for: dict[str, str]  # the URL of each new copy -> that of the page that has its text
    message: str


def find_trap(source: CheckedSource, pages: ObservedPages, folded: Set[str]) -> Trap | None:
    """Describe a crawl that was stopped for its copies, or that met a limit with little else.

    The pages in `folded` are duplicates already, so none of them can stand for others.
    """
    site = source.site
    if site is None or site.method != "crawl" or not site.capped:
        return None
    groups = _by_text(source, pages, folded)
    copies = max(groups, key=len, default=[])
    mostly_copies = len(copies) >= MIN_COPIES and sum(map(len, groups)) > 2 * len(groups)
    if not site.trapped and not mostly_copies:
        return None
    kept_for: dict[str, str] = {}
    for group in groups:
        kept_for |= _new_copies(group)
    urls = [page.url for page in copies] or [source.source.url]
    message = (
        f"the crawl keeps finding the same text under new URLs, such as {short_url(urls[-1], source)}, "
        f"so it stopped there, and removes no page for being absent: {_fix(source, urls)}"
    )
    return Trap(kept_for, message)


def changing_params_notices(source: CheckedSource, pages: ObservedPages) -> list[Notice]:
    """Report pages that only moved to another value of a parameter, as under a session id that lasts one crawl."""
    unlisted = {
        (_PARAM.sub("", url), page.old_content): url
        for url, page in pages.items()
        if source.name in page.old_owners and not page.listed_by and not page.is_duplicate
    }
    if len(unlisted) < MIN_MOVED_PAGES:
        return []
    moves: Counter[str] = Counter()
    for url, page in pages.items():
        is_new = page.old is None and source.position in page.listed_by
        former = unlisted.get((_PARAM.sub("", url), page.content)) if is_new else None
        if former:
            moves.update(_varying_params([former, url]))
    names = [
        name for name, count in moves.most_common(MAX_NAMED_PARAMS) if count >= MIN_MOVED_PAGES
    ]
    if not names:
        return []
    message = (
        f"pages moved only to other values of a parameter: if it is a session id, {_drop(names)}"
    )
    return [Notice(source=source.name, kind="changing_params", message=message)]


def _by_text(
    source: CheckedSource, pages: ObservedPages, folded: Set[str]
) -> list[list[ObservedPage]]:
    """Group a source's pages by their text: first those that the state has, then the nearest to the start."""
    known = [page for page in pages.values() if source.name in page.old_owners]
    read = [pages[each.url] for each in source.pages if each.status in ("read", "same")]
    groups = defaultdict(list)
    for page in {page.url: page for page in known + read}.values():
        if not page.gone_for and page.url not in folded:
            groups[frozenset(digest for _, digest in page.content)].append(page)
    return list(groups.values())


def _new_copies(group: list[ObservedPage]) -> dict[str, str]:
    """Pair the new pages of one text with the first. Among a few, other headings make another page."""
    firsts: dict[object, str] = {}
    kept_for = {}
    for page in group:
        headings = page.content if len(group) < MIN_COPIES else None
        first = firsts.setdefault(headings, page.url)
        only_linked_to = all(each.kind == "link" for each in page.observations)
        if first != page.url and page.old is None and only_linked_to and len(page.listed_by) == 1:
            kept_for[page.url] = first
    return kept_for


def _fix(source: CheckedSource, urls: list[str]) -> str:
    """Name the option that would keep these copies out."""
    params = _varying_params(urls)
    if params:
        return _drop(params)
    glob = _glob_of_copies(source, urls)
    if glob:
        return f"add {_as_json(glob)} to `exclude` (--exclude)"
    return "leave such URLs out with `exclude` (--exclude)"


def _drop(params: list[str]) -> str:
    return f"add {_as_json(params)} to `dropParams` (--drop-param)"


def _varying_params(urls: list[str]) -> list[str]:
    """Return the parameters that take the most values. One that names real pages takes few."""
    values = defaultdict(set)
    for url in urls:
        for name, value in _PARAM.findall(url):
            values[name].add(value)
    varying = [name for name in values if 4 * len(values[name]) > len(urls)]
    return [name[:MAX_HINT_CHARS] for name in varying if len(values[name]) > 1][:MAX_NAMED_PARAMS]


def _glob_of_copies(source: CheckedSource, urls: list[str]) -> str | None:
    paths = [url.removeprefix(origin_of(url)).partition("?")[0] for url in urls]
    loop = _LOOP.search(paths[-1])
    if loop and not re.search(r"\d", loop[1]):
        return f"*{loop[0]}*"[:MAX_HINT_CHARS]
    root = source.site.root if source.site else None
    folder = Scope(source.source, root or source.source.url).folder
    # The first is the page itself, which may lie elsewhere. A number is where the copies part.
    shared = re.sub(r"\d[\d/-]*$", "", commonprefix(paths[1:]))  # noqa: RUF071 - by characters
    return f"{shared}*" if len(folder) < len(shared) < MAX_HINT_CHARS else None


def _as_json(value: object) -> str:
    return orjson.dumps(value).decode()
