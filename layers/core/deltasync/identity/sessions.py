"""Taking session ids, and other parameters that do not name a page, out of URLs that a site gave.

`urls.normalize` does not do this, since a URL that a user gives keeps its id.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote_plus

from deltasync.identity.urls import host_of, origin_of

SESSION_PARAMS = (
    "jsessionid",
    "phpsessid",
    "aspsessionid*",
    "asp.net_sessionid",
    "cgisessid",
    "oscsid",
    "zenid",
)
# These also name stories, shops and the sessions of a conference.
AMBIGUOUS_PARAMS = ("sid", "s", "sess", "sessid", "session", "sessionid", "session_id")

_COLDFUSION_PARAMS = ("cfid", "cftoken")  # a session only as a pair
_COOKIELESS_SEGMENT = re.compile(r"/\((?:(?:[ASFX]\([\w-]+\))+|[a-z0-5]{24})\)(?=/|$)")
_PATH_PARAM = re.compile(r";([^;/=]+)=[^;/]*")
_AMBIGUOUS_PAIR = re.compile(
    rf"(?<=[?&;])(?:{'|'.join(AMBIGUOUS_PARAMS)})=(?=[a-z-]*\d)[a-z\d-]{{16,}}(?![^?&;/])",
    re.IGNORECASE,
)


def clean_url(url: str, drop_params: tuple[str, ...] = ()) -> str:
    """Return a normalised URL without what is surely a session id, and without `drop_params`."""
    if "/(" in url:
        address, mark, query = url.partition("?")
        origin = origin_of(url)
        path = _COOKIELESS_SEGMENT.sub("", address.removeprefix(origin)) or "/"
        url = origin + path + mark + query
    if "?" not in url and ";" not in url:
        return url
    names = SESSION_PARAMS + drop_params
    if "cftoken=" in url.lower():
        names += _COLDFUSION_PARAMS
    return _without_params(url, _any_of(names))


def clean_links(urls: Sequence[str], found_at: str, drop_params: tuple[str, ...] = ()) -> list[str]:
    """Return each of the URLs that one page or listing names, without session ids and `drop_params`."""
    session = _shared_session(urls, found_at)
    if session is None:
        return [clean_url(url, drop_params) for url in urls]
    with_session = (*drop_params, session.partition("=")[0])
    return [clean_url(url, with_session if session in url else drop_params) for url in urls]


def _shared_session(urls: Sequence[str], found_at: str) -> str | None:
    """Return the `name=value` under an ambiguous name that is a session id, if there is one.

    A server puts one long value on most of its links. A real id differs from link to link, or is the page's own.
    """
    carriers = [url for url in urls if "=" in url and _AMBIGUOUS_PAIR.search(url)]
    if not carriers:
        return None
    pairs = Counter(pair for url in carriers for pair in _AMBIGUOUS_PAIR.findall(url))
    [(pair, count)] = pairs.most_common(1)
    host = host_of(next(url for url in carriers if pair in url))
    on_that_host = sum(host_of(url) == host for url in urls)
    is_on_most_links = count > 1 and 2 * count > on_that_host
    return pair if is_on_most_links and pair not in found_at else None


def _without_params(url: str, names: re.Pattern[str]) -> str:
    """Remove parameters from a URL's path and query. The others keep their order and spelling."""

    def is_dropped(name: str) -> bool:
        return bool(names.fullmatch(unquote_plus(name)))

    address, _, query = url.partition("?")
    address = _PATH_PARAM.sub(lambda param: "" if is_dropped(param[1]) else param[0], address)
    query = "&".join(pair for pair in query.split("&") if not is_dropped(pair.partition("=")[0]))
    return f"{address}?{query}" if query else address


@lru_cache(256)
def _any_of(names: tuple[str, ...]) -> re.Pattern[str]:
    """Compile names in which only `*` is special, since brackets are common in parameters."""
    patterns = [re.escape(name).replace(r"\*", ".*") for name in names]
    return re.compile("|".join(patterns), re.IGNORECASE)
