"""List the stream's runs, newest first; or print one run's result with all its failures and holds. Times are in UTC."""

from argparse import ArgumentParser, Namespace
from itertools import islice
from typing import TYPE_CHECKING

from deltasync.cli.columns import print_list, short_time
from deltasync.cli.exits import Exit
from deltasync.cli.options import add_row_format, connect
from deltasync.cli.terminal import print_json
from deltasync.errors import InvalidRequest

if TYPE_CHECKING:
    from deltasync.model.result import Result

_HEADER = ("RUN", "STARTED", "OUTCOME", "CURSOR", "ROWS", "COST", "FAILED", "HELD", "MESSAGE")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "run_id", nargs="?", metavar="RUN_ID", help="print this run's result as JSON"
    )
    parser.add_argument(
        "--limit", type=int, default=20, metavar="N", help="how many to list (default: 20)"
    )
    add_row_format(parser)


def execute(args: Namespace) -> Exit:
    if args.limit < 1:
        raise InvalidRequest("--limit must be at least 1")
    with connect(args) as client:
        if args.run_id:
            print_json(client.status(args.run_id))
        else:
            print_list(
                islice(client.runs(), args.limit),
                args.format,
                _HEADER,
                _cells,
                "This stream has had no run.",
            )
    return Exit.DONE


def _cells(run: "Result") -> list[object]:
    rows = sum(count for event, count in run.counts.items() if event != "SNAPSHOT_NO_DIFF")
    cost = f"${run.to_json()['costUsd']}" if run.priced else None
    figures = [run.cursor, rows, cost, run.failure_count, run.held_count]
    return [
        run.run_id,
        short_time(run.started_at),
        "dry run" if run.dry_run else run.outcome,
        *figures,
        run.message,
    ]
