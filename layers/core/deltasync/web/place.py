"""The store or stack that is served, as a person would name it in a command."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from deltasync.mirror.search import SearchIndex
from deltasync.sync.env import Presence


@dataclass(frozen=True)
class ServedPlace:
    folder: Path | None = None  # absolute, so that a command works from anywhere
    stack: str | None = None
    presence: Presence = field(default_factory=Presence)
    indexes: Mapping[str, SearchIndex] = field(default_factory=dict)  # by stream

    def command(self, stream: str, verb: str, *arguments: str) -> str:
        """Return the command line that acts on a stream of this place."""
        words = ["deltasync", verb, *arguments]
        if self.folder:
            words += ["--store", str(self.folder)]
        if self.stack:
            words += ["--stack", self.stack]
        if stream != "default":
            words += ["--stream", stream]
        if self.stack and verb == "sync":
            words += ["--max-cost-usd", "1"]  # a stack takes no sync without a ceiling
        return shlex.join(words)
