"""What the words in a class or id say about an element.

These are the web's common words, and not those of any one site.
"""

import re
from enum import Enum
from functools import lru_cache


class Hint(Enum):
    """What an element claims to be. The value is the rule's name in explanations.

    Earlier members win when an element has several names.
    """

    LINE_NUMBERS = "line numbers"
    CONTROL = "page control"
    TAB_STRIP = "tab strip"
    LABEL = "label"
    LISTING = "code listing"
    CALLOUT = "admonition"
    TOC = "table of contents"
    COUNTER = "counter"
    NAVIGATION = "navigation"
    FOOTER = "footer"
    BANNER = "banner"
    SIDEBAR = "sidebar"
    UNPRINTED = "marked as not for print"
    PERMALINK = "permalink mark"
    HIDDEN = "hidden"
    COMMENTS = "comments"
    RELATED = "related pages"
    PROMOTION = "promotion"
    SHARING = "share bar"
    OVERLAY = "overlay"
    BYLINE = "byline"
    CAPTION = "photo caption"
    FORM = "form"
    FILTERS = "filters"
    STAMP = "ageing stamp"
    BUTTON = "button"
    POSSIBLE_MENU = "mostly links"


# These name a kind of block that content may be too, so they are weighed against the whole page.
SIDE_BLOCKS = frozenset(
    (
        Hint.RELATED,
        Hint.PROMOTION,
        Hint.SHARING,
        Hint.OVERLAY,
        Hint.BYLINE,
        Hint.CAPTION,
        Hint.FILTERS,
        Hint.FORM,
    )
)

_WHERE = (
    r"(?:site|page|global|main|primary|secondary|top|bottom|left|right|side|doc|docs|theme"
    r"|mobile|desktop|sub|wrapper|wrap|container|inner|outer|area|bar|box|panel|links?"
    r"|list|col|column|section|region|app|layout)"
)


def _only(words: str) -> str:
    """Returns a pattern for these words, alone or with words that only say where they stand."""
    return rf"(?:{_WHERE}-?)*(?:{words})(?:-?{_WHERE})*(?:-?\d+)?"


def _among(words: str) -> str:
    """Returns a pattern for any name that has one of these words in it."""
    return rf"(?:[^-]*+-)*?(?:{words})(?:-.*)?"


_PATTERNS = {
    Hint.LINE_NUMBERS: (
        r"linenos?|linenodiv|lnt?|lnlinks|blob-num"
        r"|(?:\w+-)?(?:gutter|l(?:ine|n)-?(?:no|num|numbers?))"
        r"|line-numbers-(?:rows|wrapper)"
    ),
    Hint.CONTROL: _among(
        r"bread-?crumbs?|skip-?(?:link|nav|to)"
        r"|(?:cookies?|consent|gdpr)-?(?:banner|bar|consent|notice|popup|dialog)"
        r"|copy-?(?:button|btn)|copy-to-clipboard"
        r"|edit-?(?:this-page|page|link|section|on-github|meta)|back-to-top"
        r"|last-?(?:updated?|modified)|git-revision-date|source-file|prev-?next"
        r"|content-button|viewcode-link|src-?link"
        r"|(?:share|sharing|social)-(?:buttons|links|icons|bar)|(?:page|doc|docs)-feedback"
        r"|was-this-helpful|(?:page|post|entry|article|social)-shar(?:e|ing)"
        r"|sharing-enabled|related-?posts|page-related|lastmod"
        r"|comment-(?:respond|form|reply-link)|cite-backlink|hidden-catlinks"
        r"|doc-version-badge|reading-time"
    )
    + r"|ads?|advert(?:isement)?s?|adsbygoogle|ad-(?:slot|banner|container)|md-feedback",
    Hint.TAB_STRIP: r"tabs|(?:\w+-)?(?:tabbed|tabs?)-(?:labels|list|nav)|nav-tabs",
    Hint.LABEL: (
        r"(?:admonition|callout|alert|custom-block|(?:\w+-)?aside|topic|sidebar|code-block)-(?:title|heading)"
        r"|rubric|(?:sd-)?tab-label"
    ),
    Hint.LISTING: r"fragment|code-?(?:block|listing)?|cm-content",
    Hint.CALLOUT: (
        r"admonition(?:block)?|callout|alert|note|tip|warning|caution|important|danger"
        r"|footnotes?(?:-list)?|custom-block|notice|\w+-aside"
    ),
    Hint.TOC: _among(r"toc|toctree|table-?of-?contents|on-this-page") + r"|(?:short|mini)-?toc",
    Hint.NAVIGATION: _only(
        r"nav|navi|navigation|nav-?(?:header|footer|menu|path|row)|pager|pagination|searchbox"
    ),
    Hint.COUNTER: (
        r"(?:.*-)?(?:(?:view|comment|reply|replies|like|share|hit|visit)s?-?count(?:er)?"
        r"|(?:post|page|num)-?views)|views"
    ),
    Hint.FOOTER: _only(r"footer|ft|colophon"),
    Hint.BANNER: _only(r"header|hd|masthead|banner|top-?bar|branding|titlearea|tagline|logo"),
    Hint.SIDEBAR: r"(?:[a-z]{1,3}-)?"
    + _only(r"side-?bar|widget-area|(?:left|right)-?(?:bar|col|column|rail)")
    + r"|\w+sidebar",
    Hint.UNPRINTED: _among(r"no-?print|print-(?:none|hidden)|(?:none|hidden)-print"),
    Hint.PERMALINK: _among(
        r"header-?link|permalink|hash-link|anchor|anchorjs|anchorlink|self-link|copiable-link"
    ),
    Hint.HIDDEN: r"hidden|hide|d-none",
    Hint.COMMENTS: (
        r"(?:(?:post|article|entry|blog|user|reader|fb)-?)?"
        r"(?:comments|kommentare|commentaires|comentarios|commenti)(?:-.*)?"
        r"|comment-?(?:list|area|section|wrap|wrapper|container)|disqus-thread"
    ),
    Hint.RELATED: _among(
        r"(?:related|recommended|similar|popular|recent|latest|more|other|next|prev|previous)-?"
        r"(?:posts?|articles?|stor(?:y|ies)|news|products|items|threads|videos|from)"
        r"|most-?(?:read|popular|viewed)|read-?(?:next|also)|also-(?:read|like)|trending"
        r"|recirc(?:ulation)?|up-?sells?|cross-?sells?|recently-viewed|related|similar"
    ),
    Hint.PROMOTION: _among(
        r"newsletters?|subscribe|sign-?up|opt-?in|promo|cta|call-to-action|sponsored"
        r"|ads?|advert(?:isement|ising)?s?"
    ),
    Hint.SHARING: _among(r"share|sharing|socials?|follow-us"),
    Hint.OVERLAY: _among(
        r"modal|pop-?up|flyout|off-?canvas|(?:cookie|consent)-?(?:sdk|law|manager)"
    ),
    Hint.BYLINE: _among(
        r"byline|(?:post|entry|article)-?(?:meta|tags|author|categories)|about-(?:the-)?author"
        r"|author-?(?:bio|box|info|card|profile|details|description|block|section)"
        r"|user-?(?:extras|stats|title|banner)|post-?profile|author-?(?:stats|pane)"
        r"|(?:message|post|user)-?signature"
        r"|tags?-?(?:list|links|cloud)"
    )
    + r"|tags|author",
    Hint.CAPTION: _among(r"caption|(?:photo|image|media)-?credits?") + "|credit",
    Hint.FILTERS: _among(r"filters?|facets?|refinements?|sort-?by"),
    Hint.STAMP: _among(r"time-?ago|timestamp|time|date|age|ago"),
    Hint.BUTTON: _among(r"btn|button"),
    Hint.POSSIBLE_MENU: (
        r".*(?:\bnav|nav\b|menu|footer|header|sidebar|\brelated|pagination|toolbar"
        r"|switcher|dropdown).*"
    ),
}
_NAME = re.compile("|".join(f"(?P<{hint.name}>{pattern})" for hint, pattern in _PATTERNS.items()))
_ORDER = list(Hint)
# A name such as `has-sidebar` describes the element's state, and not what it is.
_STATE = re.compile(r"(?:^|-)(?:has|with|without|no|is|show|hide|tag|category)-")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
# CSS modules write `codeTitle_Ktv7`.
_BUILD_HASH = re.compile(r"([a-z]+(?:[A-Z][a-z]+)+)_[\w-]{4,5}")
_SEPARATORS = re.compile(r"[-_]+")
_HAND_PICKED_ID = re.compile(r"[A-Za-z]+(?:[-_]+[A-Za-z]+){0,2}")
_MAX_NAME_CHARS = 60


@lru_cache(maxsize=1024)
def hint_of_id(name: str) -> Hint | None:
    """Returns the hint of an id that looks chosen by hand. Generated ids say nothing of purpose."""
    return hint_of(name) if _HAND_PICKED_ID.fullmatch(name) else None


@lru_cache(maxsize=8192)
def hint_of(names: str) -> Hint | None:
    """Returns the strongest hint among the names of a class attribute or an id."""
    hints = filter(None, map(_hint_of_name, names.split()))
    return min(hints, key=_ORDER.index, default=None)


@lru_cache(maxsize=8192)
def _hint_of_name(name: str) -> Hint | None:
    words = _hyphenated(name)
    if len(words) > _MAX_NAME_CHARS or _STATE.search(words):
        return None
    match = _NAME.fullmatch(words)
    return Hint[match.lastgroup] if match and match.lastgroup else None


def _hyphenated(name: str) -> str:
    """Spells `codeTitle_Ktv7`, `code_title` and the like as `code-title`."""
    hashed = _BUILD_HASH.fullmatch(name)
    if hashed:
        name = hashed[1]
    name = _CAMEL.sub("-", name)
    return _SEPARATORS.sub("-", name).lower().strip("-")
