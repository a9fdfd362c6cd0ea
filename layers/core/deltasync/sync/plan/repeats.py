"""Noticing that a crawl keeps finding the same text under new URLs.

Many copies of one text prove nothing: real sites have stubs, soft 404s and several versions of a manual.
The sign of a trap is that copies lead to more copies, level after level.
"""

from collections import Counter

from deltasync.sync.messages import CrawledPage, Site

MIN_COPIES = 20
MIN_LEVELS = 3
MIN_SHARE_OF_LEVEL = 0.75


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
            site.texts[page.text] = True
            site.streak = {}
            site.new_text_depth = max(site.new_text_depth, depth)
        if page.content:
            depths = site.depths.setdefault(page.content, [])
            if depth not in depths and len(depths) < MIN_LEVELS:
                depths.append(depth)
    return repeats if is_trapped(site, pages, depth) else []


def is_trapped(site: Site, pages: list[CrawledPage], depth: int) -> bool:
    """Tell whether a crawl must stop following the links of pages that repeat a text."""
    return site.trapped or _finds_nothing_new(site, depth) or _copies_multiply(site, pages)


def _finds_nothing_new(site: Site, depth: int) -> bool:
    """Tell whether one text has come again and again since the last new one, as in a calendar."""
    most_copies = max(site.streak.values(), default=0)
    return most_copies >= MIN_COPIES and depth - site.new_text_depth >= MIN_LEVELS


def _copies_multiply(site: Site, pages: list[CrawledPage]) -> bool:
    """Tell whether a level is mostly exact copies, as when every link has a new session id.

    Such a crawl grows too fast to wait until the real pages have run out.
    """
    copies = Counter(page.content for page in pages if page.content)
    keeps_coming = any(
        count >= MIN_COPIES and len(site.depths[content]) >= MIN_LEVELS
        for content, count in copies.items()
    )
    repeated = copies.total() - len(copies)
    return keeps_coming and repeated >= MIN_SHARE_OF_LEVEL * len(pages)
