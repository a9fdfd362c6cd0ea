"""Which URLs belong to a site source."""

import re
from fnmatch import translate
from typing import Literal
from urllib.parse import unquote

from deltasync.errors import SourceError
from deltasync.extract import formats
from deltasync.fetch.port import Fetched
from deltasync.identity.sessions import clean_url
from deltasync.identity.urls import origin_of, site_of
from deltasync.model.source import Source

Reach = Literal["folder", "host", "anywhere"]

# Files that a crawl skips, unless the table of page formats has a reader for them.
# Not `.js`: a link to `/docs/next.js` is more often a page than a script.
_BINARY_OR_ASSET = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|svgz?|ico|bmp|tiff?|css|wasm|woff2?|[ot]tf|eot|mp[34]|m4[av]|og[gv]|wav"
    r"|webm|mov|avi|zip|t?gz|bz2|xz|zst|7z|rar|tar|whl|jar|exe|msi|dmg|deb|rpm|iso|epub|docx?|xlsx?|pptx?)$",
    re.IGNORECASE,
)

# Sphinx publishes the source of each page, and links it as "Show source".
_PAGE_SOURCE = re.compile(r"/_sources/.+\.(?:txt|rst|md|ipynb)$")


class Scope:
    """Decides which URLs belong to a source.

    `root` is where the source's URL led. `reach` is how far the source goes where it has no `include`.
    """

    def __init__(self, source: Source, root: str, reach: Reach = "folder") -> None:
        self.folder = _start_folder(_path(clean_url(source.url)), _path(clean_url(root)))
        self._hosts = {site_of(root), site_of(source.url)}
        self._reach = reach
        self._exclude = _compile(source.exclude)
        self._include = _compile(source.include)
        full_url_globs = tuple(glob for glob in source.include if "://" in glob)
        self._include_elsewhere = _compile(full_url_globs)
        self._wants_page_sources = any("_sources" in text for text in (source.url, *source.include))

    def allows(self, url: str) -> bool:
        """Whether a URL belongs to the source."""
        if self._matches(self._exclude, url):
            return False
        if self._reach != "anywhere" and site_of(url) not in self._hosts:
            return self._matches(self._include_elsewhere, url)
        if self._include:
            return self._matches(self._include, url)
        return self._reach != "folder" or _inside(_path(url), self.folder)

    def follows(self, url: str) -> bool:
        """Whether a crawl goes to a link's target. It spares the site requests for what no reader takes."""
        return self.allows(url) and may_be_readable(url)

    def is_unwanted_copy(self, url: str) -> bool:
        """Whether a URL is the source text of a page, which the source does not ask for by name."""
        return not self._wants_page_sources and _PAGE_SOURCE.search(_path(url)) is not None

    def _matches(self, globs: re.Pattern[str] | None, url: str) -> bool:
        """Whether a glob matches the whole URL, its path, or its path from the start folder.

        A path is tried with and without the query, and each form also with its escapes decoded.
        """
        if globs is None:
            return False
        path = _path(url)
        path_and_query = url.removeprefix(origin_of(url))
        forms = {
            url,
            path,
            path_and_query,
            path.removeprefix(self.folder),
            path_and_query.removeprefix(self.folder),
        }
        return any(globs.match(form) or globs.match(unquote(form)) for form in forms)


def leads_away(requested: str, reached: str) -> bool:
    """Whether a URL's redirects ended on another site, or outside its own folder."""
    if site_of(requested) != site_of(reached):
        return True
    return not _inside(_path(clean_url(reached)), _parent(_path(clean_url(requested))))


def refuse_diversion(start: Fetched) -> None:
    """Raise SourceError if a start page is temporarily redirected out of its folder.

    Otherwise the scope would follow it to a status page or a sign-in form.
    """
    if leads_away(start.url, start.final_url):
        problem = f"it now redirects, temporarily, out of its folder to {start.final_url}"
        fix = "if the site has moved there, sync with `force`"
        raise SourceError("diverted", f"{problem}: {fix}", transient=True)


def may_be_readable(url: str) -> bool:
    """Whether a URL's extension leaves a chance that some reader takes it."""
    return not _BINARY_OR_ASSET.search(_path(url)) or formats.by_extension(url) is not None


def _compile(globs: tuple[str, ...]) -> re.Pattern[str] | None:
    return re.compile("|".join(map(translate, globs))) if globs else None


def _path(url: str) -> str:
    return url.removeprefix(origin_of(url)).partition("?")[0]


def _start_folder(requested: str, reached: str) -> str:
    """Return the folder that was requested, unless a redirect leads out of it."""
    if reached.startswith(requested + "/"):  # as from `/docs` to `/docs/intro`
        return requested + "/"
    folder = _parent(requested)
    return folder if _inside(reached, folder) else _parent(reached)


def _parent(path: str) -> str:
    return path[: path.rindex("/") + 1]


def _inside(path: str, folder: str) -> bool:
    """Whether a path is in a folder. Many sites serve a folder's own page without the last slash."""
    return (path + "/").startswith(folder)
