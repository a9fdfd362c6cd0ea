"""Running deltasync and other extractors over a folder of pages."""

from pathlib import Path
from typing import NamedTuple


class Extracted(NamedTuple):
    folder: Path
    cpu_s: float

    def text(self, page_id):
        return (self.folder / f"{page_id}.txt").read_text(encoding="utf-8")


def installed_peers(bench):
    """Returns the version of each extractor that the peers' environment has, by its name."""
    return bench.peer("extractors.py").json


def extract(bench, tool, pages):
    """Has one tool read every page of a folder."""
    run_program = bench.ours if tool == "deltasync" else bench.peer
    out = bench.new_folder()
    return Extracted(out, run_program("extractors.py", tool, pages, out).json)
