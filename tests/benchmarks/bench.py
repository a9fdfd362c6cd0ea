"""What a benchmark is given, and what it gives back."""

import json
import sys
import tarfile
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.benchmarks.measure import measure

PROGRAMS = Path(__file__).parent / "programs"
DELTASYNC = [sys.executable, "-m", "deltasync"]
HTML_SETS = ("html-postgres", "html-django")


class Skipped(Exception):
    """The benchmark lacks an input. The message says how to give it."""


@dataclass
class Table:
    title: str
    header: list
    rows: list = field(default_factory=list)

    def markdown(self):
        lines = [self.header, ["---"] + ["---:"] * (len(self.header) - 1), *self.rows]
        cells = [
            [f"{cell:,}" if isinstance(cell, int) else cell for cell in line] for line in lines
        ]
        return f"**{self.title}**\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells)


@dataclass
class Bench:
    corpus: Path | None
    peer_python: Path
    scratch: Path  # removed when the benchmark ends
    rounds: int

    def data_set(self, name):
        """The folder of one set of the corpus."""
        if self.corpus is None:
            raise Skipped("it needs CORPUS=folder")
        for folder in (self.corpus / name, self.scratch / name):
            if folder.is_dir():
                return folder.absolute()
        if not (archive := self.corpus / f"{name}.tar.xz").exists():
            raise Skipped(f"{self.corpus} holds neither {name}/ nor {archive.name}")
        with tarfile.open(archive) as tar:
            tar.extractall(self.scratch, filter="data")
        return self.scratch / name

    def ours(self, program, *arguments):
        """Measures a script of programs/ in the project's environment."""
        return measure([sys.executable, PROGRAMS / program, *arguments])

    def peer(self, program, *arguments):
        """Measures a script of programs/ in the peers' environment."""
        return measure([self.peer_python, PROGRAMS / program, *arguments])

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def json_file(self, value):
        path = self.new_folder() / "input.json"
        path.write_text(json.dumps(value))
        return path

    def sync(self, store, sources, env=None, **options):
        """Measures `deltasync sync`, at a pace that never holds it back. A failure or a hold is an error."""
        request = self.json_file({"sources": sources, "requestsPerSecond": 10_000, **options})
        return measure([*DELTASYNC, "sync", "--file", request, "--store", store, "--json"], env)

    def best(self, *trials, key=lambda run: run.wall_s):
        """The best run of each trial. They take turns, so that a busy spell on the machine does not fall on one."""
        rounds = [[trial() for trial in trials] for _ in range(self.rounds)]
        return [min(runs, key=key) for runs in zip(*rounds, strict=True)]


def pages_of(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.html"))
