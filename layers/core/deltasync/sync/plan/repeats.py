"""Noticing that a crawl keeps finding the same text under new URLs.

Many copies of one text prove nothing: real sites have stubs, soft 404s and several versions of a manual.
The sign of a trap is that copies lead to more copies, level after level.
"""

from collections import Counter

from deltasync.sync.messages import CrawledPage, Site

MIN_COPIES = 20
MIN_LEVELS = 3
MIN_SHARE_OF_LEVEL = 0.75
MIN_VARIANTS = 10
MIN_PAGES_WITH_VARIANTS = 3


def note_level(site: Site, pages: list[CrawledPage], depth: int) -> list[CrawledPage]:
    """Note what some pages of one depth say, and return those whose links are not to be followed."""
    repeats = []
    for page in pages:
        if page.text is None:
            continue
        if page.text in site.texts:
            repeats.append(page)
            site.streak[page.text] = site.streak.get(page.text, 0) + 1
        else:
            site.texts[page.text] = depth
            site.streak = {}
            site.new_text_depth = max(site.new_text_depth, depth)
    copies = Counter(page.content for page in pages)
    for content, count in copies.items():
        if content and count >= MIN_COPIES:
            site.crowded.setdefault(content, depth)
    return repeats if is_trapped(site, pages, depth) else []


def is_trapped(site: Site, pages: list[CrawledPage], depth: int) -> bool:
    """Tell whether a crawl must stop following the links of pages that repeat a text."""
    if site.trapped or _finds_nothing_new(site, depth):
        return True
    # A crawl whose copies multiply grows too fast to wait until the real pages have run out.
    contents = [page.content for page in pages if page.content]
    mostly_copies = len(contents) - len(set(contents)) >= MIN_SHARE_OF_LEVEL * len(pages)
    if not mostly_copies:
        return False
    return _parameters_multiply(site, pages, depth) or _paths_multiply(site, pages, depth)


def _finds_nothing_new(site: Site, depth: int) -> bool:
    """Tell whether one text has come again and again since the last new one, as in a calendar."""
    most_copies = max(site.streak.values(), default=0)
    return most_copies >= MIN_COPIES and depth - site.new_text_depth >= MIN_LEVELS


def _parameters_multiply(site: Site, pages: list[CrawledPage], depth: int) -> bool:
    """Tell whether several pages of earlier levels come back under many parameters, as with session ids."""
    variants = Counter(
        (page.address, page.content)
        for page in pages
        if page.text and page.content and site.texts[page.text] < depth
    )
    return sum(count >= MIN_VARIANTS for count in variants.values()) >= MIN_PAGES_WITH_VARIANTS


def _paths_multiply(site: Site, pages: list[CrawledPage], depth: int) -> bool:
    """Tell whether a page has many copies at a second level. The versions of a manual crowd only one."""
    copies = Counter(page.content for page in pages if page.content)
    return any(
        count >= MIN_COPIES
        and site.crowded[content] < depth
        and _levels_since_first(site, pages, content, depth) >= MIN_LEVELS
        for content, count in copies.items()
    )


def _levels_since_first(site: Site, pages: list[CrawledPage], content: str, depth: int) -> int:
    text = next(page.text for page in pages if page.text and page.content == content)
    return depth - site.texts[text] + 1
