"""Which URLs belong to a site source."""

import re
from fnmatch import translate
from typing import Literal
from urllib.parse import unquote

from deltasync.errors import SourceError
from deltasync.extract import formats
from deltasync.fetch.port import Fetched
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


class Scope:
    """`root` is where the source's URL led. `reach` is how far the source goes where it has no `include`."""

    def __init__(self, source: Source, root: str, reach: Reach = "folder") -> None:
        self.folder = _folder(_path(source.url), _path(root))
        self._hosts, self._reach = {site_of(root), site_of(source.url)}, reach
        self._exclude = _compile(source.exclude)
        self._include = _compile(source.include)
        self._elsewhere = _compile(tuple(glob for glob in source.include if "://" in glob))

    def allows(self, url: str) -> bool:
        if self._exclude and self._matches(self._exclude, url):
            return False
        if self._reach != "anywhere" and site_of(url) not in self._hosts:
            return bool(self._elsewhere and self._matches(self._elsewhere, url))
        if self._include:
            return self._matches(self._include, url)
        return self._reach != "folder" or _inside(_path(url), self.folder)

    def follows(self, url: str) -> bool:
        """Whether a crawl goes to a link's target. It spares the site requests for what no reader takes."""
        return self.allows(url) and _may_be_readable(url)

    def _matches(self, globs: re.Pattern[str], url: str) -> bool:
        """A glob may spell the whole URL, its path, or its path from the start folder; with or without the query."""
        target = url.removeprefix(origin_of(url))
        forms = {
            url,
            target,
            _path(url),
            target.removeprefix(self.folder),
            _path(url).removeprefix(self.folder),
        }
        return any(globs.match(form) or globs.match(unquote(form)) for form in forms)


def leads_away(asked: str, reached: str) -> bool:
    return site_of(asked) != site_of(reached) or not _inside(_path(reached), _parent(_path(asked)))


def refuse_diversion(start: Fetched) -> None:
    """For a start page that used to stay in its folder. The scope would follow it to a status page or a sign-in."""
    if leads_away(start.url, start.final_url):
        message = f"it now redirects, temporarily, out of its folder to {start.final_url}"
        raise SourceError(
            "diverted", f"{message}: if the site has moved there, sync with `force`", True
        )


def _may_be_readable(url: str) -> bool:
    return not _BINARY_OR_ASSET.search(_path(url)) or formats.by_extension(url) is not None


def _compile(globs: tuple[str, ...]) -> re.Pattern[str] | None:
    return re.compile("|".join(map(translate, globs))) if globs else None


def _path(url: str) -> str:
    return url.removeprefix(origin_of(url)).partition("?")[0]


def _folder(asked: str, reached: str) -> str:
    """The folder that was asked for, unless a redirect leads out of it: `/docs` to `/docs/intro` is `/docs/`."""
    if reached.startswith(asked + "/"):
        return asked + "/"
    return _parent(asked) if _inside(reached, _parent(asked)) else _parent(reached)


def _parent(path: str) -> str:
    return path[: path.rindex("/") + 1]


def _inside(path: str, folder: str) -> bool:
    """Many sites serve a folder's own page without the last slash."""
    return (path + "/").startswith(folder)
