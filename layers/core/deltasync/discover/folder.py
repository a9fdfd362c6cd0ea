"""Listing the files of a local folder."""

import os
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from deltasync.discover.gitignore import IgnoreRules, folder_path
from deltasync.errors import SourceError
from deltasync.extract import formats
from deltasync.fetch.local import file_error, folder_url
from deltasync.identity.files import escape, path_of
from deltasync.model.source import Source

# Hidden files, and the lock files that Office keeps beside an open document.
_HIDDEN_PREFIXES = (".", "~$")


@dataclass
class FolderListing:
    """What a folder holds, by the URLs that rows give its files."""

    pages: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # files that no reader takes
    links: list[str] = field(default_factory=list)  # those that lead out of the folder
    failures: list[tuple[str, SourceError]] = field(default_factory=list)  # folders not listed
    too_deep: bool = False  # `maxDepth` left a folder out


class _Subfolder(NamedTuple):
    path: str  # from the source's folder, with a last slash unless it is empty
    inherited: IgnoreRules


def list_folder(source: Source) -> FolderListing:
    """List a folder and all below it. Raises OSError if the rules of its repository cannot be read."""
    return _Walk(source).run()


class _Walk:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._folder = Path(os.path.realpath(path_of(source.url)))
        self._root = folder_path(self._folder)
        self._prefix = folder_url(source)
        self._listing = FolderListing()
        self._waiting = [_Subfolder("", IgnoreRules.above(self._folder))]

    def run(self) -> FolderListing:
        # It takes more pages than fit, which is how later steps see that the cap was hit.
        while self._waiting and len(self._listing.pages) <= self._source.max_pages:
            subfolder = self._waiting.pop()
            try:
                self._list(subfolder)
            except OSError as error:
                self._listing.failures.append((self._url(subfolder.path), file_error(error)))
        return self._listing

    def _list(self, subfolder: _Subfolder) -> None:
        rules = subfolder.inherited.entering(self._root + subfolder.path)
        with os.scandir(self._root + subfolder.path) as scan:
            entries = sorted(scan, key=attrgetter("name"))
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            path = subfolder.path + entry.name + ("/" if is_folder else "")
            if entry.name.startswith(_HIDDEN_PREFIXES) or rules.ignores(self._root + path):
                continue
            if self._matches(self._source.exclude, path):
                continue
            if is_folder:
                self._add_folder(_Subfolder(path, rules))
            elif not self._source.include or self._matches(self._source.include, path):
                self._add_file(entry, self._url(path))

    def _add_folder(self, subfolder: _Subfolder) -> None:
        if subfolder.path.count("/") > self._source.max_depth:
            self._listing.too_deep = True
        else:
            self._waiting.append(subfolder)

    def _add_file(self, entry: os.DirEntry[str], url: str) -> None:
        if entry.is_symlink():
            # No link is followed. What one leads to inside the folder is listed under its own name.
            if not Path(os.path.realpath(entry)).is_relative_to(self._folder):
                self._listing.links.append(url)
        elif entry.is_file() and formats.by_extension(url):
            self._listing.pages.append(url)
        else:
            self._listing.unreadable.append(url)

    def _matches(self, globs: tuple[str, ...], path: str) -> bool:
        """Tell whether a glob matches a path from the source's folder, or its URL."""
        if not globs:
            return False
        forms = (path, f"/{path}", f"./{path}", path.removesuffix("/"), self._url(path))
        return any(fnmatchcase(form, glob) for glob in globs for form in forms)

    def _url(self, path: str) -> str:
        return self._prefix + escape(path)
