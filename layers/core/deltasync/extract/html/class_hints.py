"""What the words in a class or id say about an element. These are the web's common words, not any site's."""

import re
from enum import Enum
from functools import lru_cache


class Hint(Enum):
    """Earlier members win when an element has several names. The value is the rule's name in explanations."""

    LINE_NUMBERS = "line numbers"
    CONTROL = "page control"
    TAB_STRIP = "tab strip"
    LABEL = "label"
    LISTING = "code listing"
    CALLOUT = "admonition"
    TOC = "table of contents"
    NAVIGATION = "navigation"
    FOOTER = "footer"
    BANNER = "banner"
    SIDEBAR = "sidebar"
    UNPRINTED = "marked as not for print"
    PERMALINK = "permalink mark"
    POSSIBLE_MENU = "mostly links"


_WHERE = (
    r"(?:site|page|global|main|primary|secondary|top|bottom|left|right|side|doc|docs|theme|mobile|desktop|sub"
    r"|wrapper|wrap|container|inner|outer|area|bar|box|panel|links?|list|col|column|section|region|app|layout)"
)


def _only(words: str) -> str:
    """A name made of these words, and of words that say only where or in what."""
    return rf"(?:{_WHERE}-?)*(?:{words})(?:-?{_WHERE})*(?:-?\d+)?"


def _among(words: str) -> str:
    return rf"(?:.*-)?(?:{words})(?:-.*)?"


_PATTERNS = {
    Hint.LINE_NUMBERS: r"linenos?|linenodiv|lnt?|lnlinks|blob-num|(?:\w+-)?(?:gutter|l(?:ine|n)-?(?:no|num|numbers?))"
    r"|line-numbers-(?:rows|wrapper)",
    Hint.CONTROL: _among(
        r"bread-?crumbs?|skip-?(?:link|nav|to)|(?:cookies?|consent|gdpr)-?(?:banner|bar|consent|notice|popup|dialog)"
        r"|copy-?(?:button|btn)|copy-to-clipboard|edit-?(?:this-page|page|link|section|on-github|meta)|back-to-top"
        r"|last-?(?:updated?|modified)|git-revision-date|source-file|prev-?next|content-button|viewcode-link|src-?link"
        r"|(?:share|sharing|social)-(?:buttons|links|icons|bar)|(?:page|doc|docs)-feedback|was-this-helpful"
        r"|(?:page|post|entry|article|social)-shar(?:e|ing)|sharing-enabled|related-?posts|page-related|lastmod"
        r"|comment-(?:respond|form|reply-link)|cite-backlink|hidden-catlinks|doc-version-badge|reading-time"
    )
    + r"|ads?|advert(?:isement)?s?|adsbygoogle|ad-(?:slot|banner|container)|md-feedback",
    Hint.TAB_STRIP: r"tabs|(?:\w+-)?(?:tabbed|tabs?)-(?:labels|list|nav)|nav-tabs",
    Hint.LABEL: r"(?:admonition|callout|alert|custom-block|(?:\w+-)?aside|topic|sidebar|code-block)-(?:title|heading)"
    r"|rubric|(?:sd-)?tab-label",
    Hint.LISTING: r"fragment|code-?(?:block|listing)?|cm-content",
    Hint.CALLOUT: r"admonition(?:block)?|callout|alert|note|tip|warning|caution|important|danger|footnotes?(?:-list)?"
    r"|custom-block|notice|\w+-aside",
    Hint.TOC: _among(r"toc|toctree|table-?of-?contents|on-this-page") + r"|(?:short|mini)-?toc",
    Hint.NAVIGATION: _only(
        r"nav|navi|navigation|nav-?(?:header|footer|menu|path|row)|pager|pagination|searchbox"
    ),
    Hint.FOOTER: _only(r"footer|ft|colophon"),
    Hint.BANNER: _only(r"header|hd|masthead|banner|top-?bar|branding|titlearea|tagline|logo"),
    Hint.SIDEBAR: r"(?:[a-z]{1,3}-)?"
    + _only(r"side-?bar|widget-area|(?:left|right)-?(?:bar|col|column)")
    + r"|\w+sidebar",
    Hint.UNPRINTED: _among(r"no-?print|print-(?:none|hidden)|(?:none|hidden)-print"),
    Hint.PERMALINK: _among(
        r"header-?link|permalink|hash-link|anchor|anchorjs|anchorlink|self-link|copiable-link"
    ),
    Hint.POSSIBLE_MENU: (
        r".*(?:\bnav|nav\b|menu|footer|header|sidebar|\brelated|pagination|toolbar"
        r"|switcher|dropdown).*"
    ),
}
_NAME = re.compile("|".join(f"(?P<{hint.name}>{pattern})" for hint, pattern in _PATTERNS.items()))
_ORDER = list(Hint)
_STATE = re.compile(r"(?:^|-)(?:has|with|without|no|is|show|hide|tag|category)-")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_BUILD_HASH = re.compile(
    r"([a-z]+(?:[A-Z][a-z]+)+)_[\w-]{4,5}"
)  # CSS modules write `codeTitle_Ktv7`
_SEPARATORS = re.compile(r"[-_]+")
_HAND_PICKED_ID = re.compile(r"[A-Za-z]+(?:[-_]+[A-Za-z]+){0,2}")
_MAX_NAME_CHARS = 60


@lru_cache(maxsize=1024)
def hint_of_id(name: str) -> Hint | None:
    """Most ids are made from headings or numbers, and say nothing of an element's purpose."""
    return hint_of(name) if _HAND_PICKED_ID.fullmatch(name) else None


@lru_cache(maxsize=8192)
def hint_of(names: str) -> Hint | None:
    """`names` is a class attribute or an id."""
    hints = []
    for name in names.split():
        hashed = _BUILD_HASH.fullmatch(name)
        words = (
            _SEPARATORS.sub("-", _CAMEL.sub("-", hashed[1] if hashed else name)).lower().strip("-")
        )
        match = (
            len(words) <= _MAX_NAME_CHARS and not _STATE.search(words) and _NAME.fullmatch(words)
        )
        if match and match.lastgroup:
            hints.append(Hint[match.lastgroup])
    return min(hints, key=_ORDER.index, default=None)
