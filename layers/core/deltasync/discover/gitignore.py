"""What the `.gitignore` files in and above a folder leave out."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from deltasync.decoding import decode, has_bom


class _Rule(NamedTuple):
    """One line of a `.gitignore`."""

    folder: str  # that holds the file
    pattern: GitIgnoreSpecPattern
    only_folders: bool

    def matches(self, path: str) -> bool:
        if self.only_folders and not path.endswith("/"):
            return False
        found = self.pattern.match_file(path.removeprefix(self.folder).removesuffix("/"))
        # pathspec also matches what lies below a match, and marks that with a group. Git judges each level by
        # itself, so `!build/` must not bring back a file in it that another rule ignores.
        return found is not None and found.match.lastgroup is None


@dataclass(frozen=True)
class IgnoreRules:
    """The rules that hold in one folder. Paths are absolute, and a folder's ends with a slash."""

    rules: tuple[_Rule, ...] = ()  # the first that matches decides

    @classmethod
    def above(cls, folder: Path) -> "IgnoreRules":
        """Read the rules that a folder inherits from its repository. Raises OSError.

        If they leave out the folder itself, as they may a built site, it was asked for in spite of them.
        """
        rules = cls()
        for parent in _parents_in_repository(folder):
            rules = rules.entering(folder_path(parent))
        return cls() if rules.ignores(folder_path(folder)) else rules

    def entering(self, folder: str) -> "IgnoreRules":
        """Return these rules with those of a folder's own file. Raises OSError if that cannot be read."""
        file = Path(folder, ".gitignore")
        if file.is_symlink() or not file.is_file():  # git follows no link to one either
            return self
        return IgnoreRules((*reversed(_parse(folder, file.read_bytes())), *self.rules))

    def ignores(self, path: str) -> bool:
        for rule in self.rules:
            if rule.matches(path):
                return bool(rule.pattern.include)
        return False


def folder_path(folder: Path) -> str:
    return str(folder).removesuffix("/") + "/"


def _parents_in_repository(folder: Path) -> list[Path]:
    """Return the folders above this one, from its repository's root down. Outside a repository there are none."""
    upwards = [folder, *folder.parents]
    for height, candidate in enumerate(upwards):
        if os.path.lexists(candidate / ".git"):
            return upwards[height:0:-1]
    return []


def _parse(folder: str, data: bytes) -> list[_Rule]:
    text = decode(data) if has_bom(data) else os.fsdecode(data)
    rules = []
    for line in text.splitlines():
        only_folders = line.rstrip().endswith("/")
        written = line.rstrip().removesuffix("/") if only_folders else line
        with suppress(ValueError, re.error):  # To git, a malformed pattern never matches.
            rules.append(_Rule(folder, GitIgnoreSpecPattern(written), only_folders))
    return [rule for rule in rules if rule.pattern.include is not None]
