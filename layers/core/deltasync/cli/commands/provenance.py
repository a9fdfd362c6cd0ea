"""List the files and pages that one commit's changes came from, with the time and SHA-256 of each."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from deltasync.cli.columns import print_list
from deltasync.cli.exits import Exit
from deltasync.cli.options import add_point, add_row_format, connect

if TYPE_CHECKING:
    from deltasync.model.row import FetchedFile

_HEADER = ("CURSOR", "FETCHED", "SHA-256", "BYTES", "PAGE", "URL")
_IF_EMPTY = (
    "No files are recorded: there is no such commit, it only removed what was gone, "
    "or an earlier release made it."
)


def configure(parser: ArgumentParser) -> None:
    add_point(parser, "--at", default="the last cursor")
    add_row_format(parser)


def execute(args: Namespace) -> Exit:
    with connect(args) as client:
        print_list(client.provenance(args.at), args.format, _HEADER, _cells, _IF_EMPTY)
    return Exit.DONE


def _cells(file: "FetchedFile") -> list[object]:
    return [file.cursor, file.fetched_at, file.sha256, f"{file.size_bytes:,}", file.page, file.url]
