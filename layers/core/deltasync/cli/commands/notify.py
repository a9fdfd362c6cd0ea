"""Send a digest of each new commit, and word of sources that fail or recover. Nothing is lost while a target is down.

deltasync notify https://example.org/hook
deltasync notify slack://TOKEN_A/TOKEN_B/TOKEN_C --event STATUS_CHANGE --follow
deltasync notify env:MAIL_URL --threshold 'price<100'
deltasync notify 'command:./on-change --verbose'

The store keeps a cursor for each target and filter. A new one starts at the last commit.
"""

from argparse import ArgumentParser, Namespace
from functools import partial

from deltasync.cli.alert_flags import add_alert_filters
from deltasync.cli.exits import Exit
from deltasync.cli.options import add_point, connect
from deltasync.cli.terminal import tell
from deltasync.errors import InvalidRequest


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="+",
        metavar="TARGET",
        help="an http(s) URL, an Apprise URL, command:PROGRAM, or env:NAME for a variable with one of these",
    )
    add_point(parser, "--after", default="where the target left off")
    parser.add_argument("--follow", action="store_true", help="keep going, also through outages")
    parser.add_argument(
        "--poll-secs", type=float, default=5, metavar="N", help="the pause of --follow (default: 5)"
    )
    add_alert_filters(parser)


def execute(args: Namespace) -> Exit:
    from deltasync.cli.alerts import Recipients

    if not 0 < args.poll_secs <= 86_400:
        raise InvalidRequest("--poll-secs: give a number above 0, and at most 86400")
    with connect(args) as client:
        recipients = Recipients(client, args.targets, args, say=partial(print, flush=True))
        for source in args.alert_sources:
            client.check_source(source)
        if not client.commits_page(limit=1).head:
            tell("The stream has no commit yet. If you expected some, check --store and --stream.")
        recipients.subscribe(args.after)
        if args.follow:
            recipients.follow(args.poll_secs)
        return Exit.DONE if recipients.send() else Exit.NOT_DONE
