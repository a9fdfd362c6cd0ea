"""Check sources, and commit what changed since the last sync. A source that is left out stays as it is.

deltasync sync https://example.org/pricing
deltasync sync --site https://example.org/docs/
deltasync sync ./docs
deltasync sync -f sources.yaml --every 15m
deltasync sync -f sources.yaml --stack prod --max-cost-usd 2

The stream remembers each source's options. These check all its sources again, or one:

deltasync sync
deltasync sync --name docs
"""

from argparse import ArgumentParser, Namespace

from deltasync.cli.exits import Exit
from deltasync.cli.options import add_run_options, connect, wait_option
from deltasync.cli.progress import progress_bar
from deltasync.cli.request_flags import add_request_flags, request_from
from deltasync.errors import InvalidRequest


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [URL or PATH ...] [--site URL] [-f FILE] [options]"
    add_request_flags(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "--every", metavar="INTERVAL", help="keep watching: sync every 15m, 6h or 1d until stopped"
    )
    add_run_options(parser)


def execute(args: Namespace) -> Exit:
    from deltasync.cli.summary import report

    request = request_from(args)
    if request.get("sources") == []:
        raise InvalidRequest("there are no `sources` to sync: the file's list is empty")
    if args.stack and "maxCostUsd" not in request:
        raise InvalidRequest(
            "a deployed sync needs a ceiling: add --max-cost-usd 1.00, or `maxCostUsd` to the file"
        )
    if args.every is not None:
        from deltasync.cli.watch import watch

        watch(request, args)
    with progress_bar() as show, connect(args, show) as client:
        result = client.sync(*request.pop("sources", ()), **request, **wait_option(args))
    return report(result, args)
