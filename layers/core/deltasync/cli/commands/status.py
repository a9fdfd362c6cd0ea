"""Show each source's last check, last change and last error. Times are in UTC."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from deltasync.cli.columns import print_list, short_time
from deltasync.cli.exits import Exit
from deltasync.cli.options import add_row_format, connect

if TYPE_CHECKING:
    from deltasync.model.status import SourceStatus

_HEADER = ("SOURCE", "HAS", "LAST CHECK", "LAST CHANGE", "STATE", "LAST ERROR OR HOLD")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--troubled", action="store_true", help="only sources that fail, or have something held"
    )
    add_row_format(parser)


def execute(args: Namespace) -> Exit:
    with connect(args) as client:
        if_empty = (
            "No source is in trouble."
            if args.troubled
            else "This stream size no sources: add one with `sync`."
        )
        print_list(client.sources(troubled=args.troubled), args.format, _HEADER, _cells, if_empty)
    return Exit.DONE


def _cells(source: "SourceStatus") -> list[object]:
    size = f"{source.records:,} record(s)" if source.records else f"{source.documents:,} page(s)"
    state = _state(source)
    error = (
        source.last_error and f"{source.last_error.reason} at {short_time(source.last_error.since)}"
    )
    if source.last_error and source.failing:
        error = f"{error}: {source.last_error.message}"
    remark = source.held if state == "held" else error
    return [
        source.name,
        size,
        short_time(source.last_check),
        short_time(source.last_change),
        state,
        remark,
    ]


def _state(source: "SourceStatus") -> str:
    if source.failing:
        return "failing"
    return "held" if source.held else "ok"
