"""Paths that a person writes in place of URLs."""

import os
from pathlib import Path

from deltasync.identity.files import url_of

_PATH_STARTS = ("/", "./", "../", "~/")


def is_written_as_path(word: str) -> bool:
    return word in (".", "..", "~") or word.startswith(_PATH_STARTS)


def as_url(word: str, folder: Path = Path()) -> str:
    """Return the file URL of a word that is a path from `folder`, and any other word as it is.

    A word such as `docs` is a path only if it exists, since `example.org` is more likely a URL that lacks its scheme.
    """
    if not word or "://" in word:
        return word
    path = folder / os.path.expanduser(word)  # noqa: PTH111 - never raises
    return url_of(path) if is_written_as_path(word) or os.path.lexists(path) else word
