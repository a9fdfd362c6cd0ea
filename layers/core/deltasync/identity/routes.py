"""Hash routes, such as `#/guide`: fragments that name a page of a site that scripts build.

Only a source with `render` keeps them, so the ids of other pages do not depend on this module.
"""

from functools import lru_cache

from ada_url import join_url

from deltasync.identity.urls import MAX_URL_CHARS, normalize

_ROUTE_STARTS = ("/", "!/")


@lru_cache(maxsize=4096)  # each step of a run parses the sources again
def normalize_with_route(url: str, base: str | None = None) -> str:
    """Return a URL as `urls.normalize` does, but with its hash route. Raises ValueError."""
    address = normalize(url, base)
    route = route_of(url.strip())
    routed = join_url(address, route) if route else address
    if len(routed) > MAX_URL_CHARS:
        raise ValueError(f"a URL can have at most {MAX_URL_CHARS} characters")
    return routed


def resolve_with_route(reference: str, base: str) -> str | None:
    """Return a link's target with its hash route, or None where it is not something to fetch."""
    try:
        return normalize_with_route(reference, base)
    except ValueError:
        return None


def route_of(url: str) -> str:
    """Return a URL's hash route with its `#`, or "" if it has none. `#/` is the page itself."""
    fragment = url.partition("#")[2].partition("#")[0]
    if not fragment.startswith(_ROUTE_STARTS):
        return ""
    return "" if fragment in _ROUTE_STARTS else f"#{fragment}"


def without_route(url: str) -> str:
    """Return the address that a server is asked for."""
    return url.partition("#")[0]
