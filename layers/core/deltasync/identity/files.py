"""The URLs of local files and folders.

`urls.normalize` refuses these, so no link, redirect or listing can name one. Only a source's own `url` can.
"""

import os
import posixpath
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from deltasync.identity import urls

_PREFIX = "file://"


def is_file_url(url: str) -> bool:
    return url.lstrip().lower().startswith("file:/")


def normalize_any(url: str) -> str:
    """Return an http(s) or file URL in its one spelling. Raises ValueError, with the cause."""
    return _normalize_file_url(url) if is_file_url(url) else urls.normalize(url)


def url_of(path: str | os.PathLike[str]) -> str:
    """Return the URL of a path, which need not exist. Links in it are not resolved."""
    return Path(os.path.abspath(os.path.expanduser(path))).as_uri()  # noqa: PTH100, PTH111


def path_of(url: str) -> Path:
    """Return the path of a normalised file URL."""
    return Path(unescape(url.removeprefix(_PREFIX)))


def escape(path: str) -> str:
    """Spell a path for a URL. Any name survives, even one that is not valid UTF-8."""
    return quote(os.fsencode(path))


def unescape(spelled: str) -> str:
    return os.fsdecode(unquote_to_bytes(spelled))


def _normalize_file_url(url: str) -> str:
    """Drop the last slash too, so that a folder keeps its identity while it is missing."""
    spelled = url.strip()[len("file:") :]
    if spelled.startswith("//"):
        host, _, spelled = spelled[2:].partition("/")
        if host.lower() not in ("", "localhost"):
            raise ValueError("a file URL takes an absolute path, as in file:///home/me/docs")
    path = posixpath.normpath("/" + unescape(spelled).lstrip("/"))
    if "\0" in path:
        raise ValueError("a URL cannot hold a NUL character")
    normal = _PREFIX + escape(path)
    if len(normal) > urls.MAX_URL_CHARS:
        raise ValueError(f"a URL can have at most {urls.MAX_URL_CHARS} characters")
    return normal
