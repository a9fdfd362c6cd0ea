"""Print the rows that are live at a cursor, date or time: JSON Lines when piped, text on a terminal."""

from argparse import ArgumentParser, Namespace

from deltasync.cli.exits import Exit
from deltasync.cli.options import add_point, add_row_format, connect


def configure(parser: ArgumentParser) -> None:
    add_point(parser, "--at", default="the last cursor")
    parser.add_argument("--source", metavar="NAME", help="only the rows of this source")
    add_row_format(parser, csv=True)


def execute(args: Namespace) -> Exit:
    from deltasync.cli.rows import describe_snapshot, print_rows

    with connect(args) as client:
        if args.source is not None:
            client.check_source(args.source)
        rows = (row for row in client.snapshot(args.at) if args.source in (None, row.source))
        print_rows(rows, args.format, describe_snapshot)
    return Exit.DONE
