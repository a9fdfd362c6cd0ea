"""Remove sources from the stream. Their chunks leave as REMOVED rows, and the history stays."""

from argparse import ArgumentParser, Namespace

from deltasync.cli.exits import Exit
from deltasync.cli.options import add_run_options, connect, wait_option
from deltasync.cli.terminal import tell


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="+",
        metavar="SOURCE",
        help="a source's name, or its URL or ./path if it has no name",
    )
    parser.add_argument("--dry-run", action="store_true", help="report without committing")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_run_options(parser)


def execute(args: Namespace) -> Exit:
    from deltasync.cli.paths import as_url, is_written_as_path
    from deltasync.cli.summary import report

    # Any other word may be a name, even if a folder here has it too.
    names = [as_url(word) if is_written_as_path(word) else word for word in args.names]
    with connect(args) as client:
        result = client.forget(*names, dry_run=args.dry_run, **wait_option(args))
    if result.outcome in ("committed", "unchanged") and result.message:
        tell(result.message)
    return report(result, args)
