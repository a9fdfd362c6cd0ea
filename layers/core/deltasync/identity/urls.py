"""URLs in the one spelling that ids are made of.

It is that of the WHATWG standard, without the fragment and without tracking parameters.
"""

import re

from ada_url import join_url, normalize_url

MAX_URL_CHARS = 8192

# This list shapes every chunk id, so it is frozen with the format. Names that some sites
# use for content (`ref`, `source`) are left out on purpose.
_TRACKING = re.compile(
    r"(?:utm_[^=]*|gclid|gclsrc|dclid|gbraid|wbraid|fbclid|msclkid|yclid|twclid|ttclid"
    r"|igshid|li_fat_id|srsltid|mc_cid|mc_eid|mkt_tok|_ga|_gl|_hsenc|_hsmi|__hstc|__hssc"
    r"|__hsfp)(?:=|$)",
    re.IGNORECASE,
)


def normalize(url: str, base: str | None = None) -> str:
    """Returns the URL in its one spelling, resolved against `base` if that is given.

    Raises ValueError, with the cause, for anything but an http(s) URL without credentials.
    """
    if "\0" in url:
        raise ValueError("a URL cannot hold a NUL character")
    try:
        href = join_url(base, url) if base else normalize_url(url)
    except ValueError:
        raise ValueError("not a URL: write it in full, starting with http:// or https://") from None
    if not href.startswith(("http://", "https://")):
        raise ValueError("only http:// and https:// URLs can be fetched")
    if "@" in host_of(href):
        raise ValueError(
            "a URL cannot hold a user name or password: "
            "send them in `headers`, as a secret reference"
        )
    if len(href) > MAX_URL_CHARS:
        raise ValueError(f"a URL can have at most {MAX_URL_CHARS} characters")
    address, _, query = href.partition("#")[0].partition("?")
    if query:
        query = "&".join(pair for pair in query.split("&") if not _TRACKING.match(pair))
    return f"{address}?{query}" if query else address


def resolve(reference: str, base: str) -> str | None:
    """Returns a link's target, or None where it is not something to fetch."""
    try:
        return normalize(reference, base)
    except ValueError:
        return None


def host_of(url: str) -> str:
    """Returns the host of a normalised URL, with its port unless that is the default."""
    return url.split("/", 3)[2]


def site_of(url: str) -> str:
    """Returns the host without `www.`, since most sites answer under both names."""
    return host_of(url).removeprefix("www.")


def origin_of(url: str) -> str:
    """Returns the scheme, host and port of a normalised URL."""
    return url[: url.index("/", url.index("//") + 2)]
