"""Keep a table in SQLite or PostgreSQL equal to the stream. It is safe to stop at any moment, and to run twice.

deltasync mirror docs.db
deltasync mirror postgresql://app@localhost/app --follow
"""

from argparse import SUPPRESS, ArgumentParser, Namespace

from deltasync.cli.exits import Exit
from deltasync.cli.options import connect
from deltasync.cli.terminal import tell
from deltasync.errors import InvalidRequest


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="a SQLite file, or a postgresql:// URL")
    # Extra words are caught here, since argparse would print them, password and all.
    parser.add_argument("surplus", nargs="*", help=SUPPRESS)
    parser.add_argument("--table", default="chunks", metavar="NAME", help="default: chunks")
    parser.add_argument("--follow", action="store_true", help="keep going, also through outages")
    parser.add_argument(
        "--poll-secs", type=float, default=5, metavar="N", help="the pause of --follow (default: 5)"
    )
    parser.add_argument(
        "--rebuild", action="store_true", help="load the table afresh from a snapshot"
    )


def execute(args: Namespace) -> Exit:
    from deltasync.clock import Clock
    from deltasync.mirror.loop import catch_up, follow
    from deltasync.mirror.targets import target_for

    if args.surplus:
        raise InvalidRequest("give one target, in quotes if it has spaces")
    if not 0 < args.poll_secs <= 86_400:
        raise InvalidRequest("--poll-secs: give a number above 0, and at most 86400")
    target = target_for(args.target, args.table)
    printed_cursor = None
    with connect(args) as client:

        def update(rebuild: bool) -> None:
            nonlocal printed_cursor
            done = catch_up(client, target, rebuild=rebuild)
            if done.cursor != printed_cursor:
                print(
                    f"At cursor {done.cursor}: {done.added:,} added, {done.removed:,} removed.",
                    flush=True,
                )
                if not done.cursor:
                    tell(
                        "The stream has no commit yet. If you expected some, check --store and --stream."
                    )
            printed_cursor = done.cursor

        if args.follow:
            follow(update, rebuild=args.rebuild, poll_s=args.poll_secs, warn=tell, clock=Clock())
        update(args.rebuild)
    return Exit.DONE
