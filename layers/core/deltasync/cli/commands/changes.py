"""Print the rows after a cursor, date or time: JSON Lines when piped, a word-level diff on a terminal.

Upsert rows on `chunkId`, in the order given; `deleted: true` means gone. Keep the last `cursor` for next time.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial

from deltasync.cli.exits import Exit
from deltasync.cli.options import add_point, add_row_format, connect


def configure(parser: ArgumentParser) -> None:
    add_point(parser, "--after", default="0")
    parser.set_defaults(after=0)
    parser.add_argument("--source", metavar="NAME", help="only the rows of this source")
    parser.add_argument(
        "--event",
        action="append",
        metavar="E",
        help="only this event, such as NEW; repeat for more",
    )
    parser.add_argument(
        "--net", action="store_true", help="leave out what came and went since the cursor"
    )
    parser.add_argument(
        "--summary", action="store_true", help="rows without their text, record and field changes"
    )
    add_row_format(parser, csv=True)


def execute(args: Namespace) -> Exit:
    from deltasync.cli.rows import describe_changes, describe_events, print_rows
    from deltasync.cli.terminal import wants_json_lines
    from deltasync.model.queries import ChangesQuery
    from deltasync.model.row import Row

    events = sorted({event.upper() for given in args.event or () for event in given.split(",")})
    filters = ChangesQuery.parse(
        {"source": args.source, "event": events, "net": args.net, "text": not args.summary}
    )
    # A diff shows a SUPERSEDED row only as the old side of another row, which a filter may have left out.
    shows_diffs = not args.summary and "SUPERSEDED" not in events
    # A diff is made from all the rows of its section, and is filtered afterwards.
    filters_diffs = shows_diffs and args.format != "csv" and not wants_json_lines(args.format)
    with connect(args) as client:
        if args.source is not None:
            client.check_source(args.source)
        if filters.as_given():
            pages = client.follow(
                args.after,
                source=filters.source,
                events=() if filters_diffs else filters.event,
                net=filters.net,
                text=filters.text,
            )
            rows: Iterator[Row] = (row for page in pages for row in page.rows)
        else:
            rows = client.changes(args.after)
        if shows_diffs:
            describe = partial(describe_changes, lookup=client.chunk, events=events)
            print_rows(rows, args.format, describe)
        else:
            print_rows(rows, args.format, describe_events)
    return Exit.DONE
