"""Check sources, and commit what changed since the last sync. A source that is left out stays as it is.

deltasync sync https://example.org/pricing
deltasync sync --site https://example.org/docs/
deltasync sync ./docs
deltasync sync -f sources.yaml --every 15m --notify env:SLACK_URL
deltasync sync -f sources.yaml --stack prod --max-cost-usd 2

The stream remembers each source's options. These check all its sources again, or one:

deltasync sync
deltasync sync --name docs
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from deltasync.cli.alert_flags import add_alert_filters, has_alert_filter
from deltasync.cli.exits import Exit
from deltasync.cli.options import add_run_options, connect, wait_option
from deltasync.cli.progress import progress_bar
from deltasync.cli.request_flags import add_request_flags, request_from
from deltasync.cli.terminal import tell
from deltasync.errors import InvalidRequest

if TYPE_CHECKING:
    from deltasync.client.client import Client


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [URL or PATH ...] [--site URL] [-f FILE] [options]"
    add_request_flags(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "--every", metavar="INTERVAL", help="keep watching: sync every 15m, 6h or 1d until stopped"
    )
    add_run_options(parser)
    parser.add_argument(
        "--notify",
        action="append",
        metavar="TARGET",
        help="after the run, send alerts as `deltasync notify` does; repeat for more targets",
    )
    add_alert_filters(parser, prefix="notify-")


def execute(args: Namespace) -> Exit:
    from deltasync.cli.summary import report
    from deltasync.model.request import Request

    request = request_from(args)
    if request.get("sources") == []:
        raise InvalidRequest("there are no `sources` to sync: the file's list is empty")
    if args.stack and "maxCostUsd" not in request:
        raise InvalidRequest(
            "a deployed sync needs a ceiling: add --max-cost-usd 1.00, or `maxCostUsd` to the file"
        )
    if args.notify and args.no_wait:
        raise InvalidRequest("--notify waits for the run: leave out --no-wait")
    if has_alert_filter(args) and not args.notify:
        raise InvalidRequest("a filter for alerts needs a target: add --notify TARGET")
    if args.notify and "stream" in request:  # a source file may name it
        args.stream = Request.parse({"op": "health", "stream": request["stream"]}).stream
    if args.every is not None:
        from deltasync.cli.watch import period_of, watch

        period_s = period_of(request, args)
        with connect(args) as client:
            watch(client, request, args, period_s, after_run=_subscribe(client, request, args))
    with ExitStack() as progress, connect(args, progress.enter_context(progress_bar())) as client:
        send_alerts = _subscribe(client, request, args)
        try:
            result = client.sync(*request.pop("sources", ()), **request, **wait_option(args))
        except Exception:
            progress.close()
            send_alerts()  # a crash is news too, and the next sync may crash in the same way
            raise
        progress.close()
        status = report(result, args)
        alerts_were_taken = send_alerts()
    return Exit.LOOK if status == Exit.DONE and not alerts_were_taken else status


def _subscribe(client: "Client", request: dict[str, Any], args: Namespace) -> Callable[[], bool]:
    """Subscribe the targets before the run, so that a new one gets its commit.

    Return a function that sends their alerts, and tells whether all were taken.
    """
    if not args.notify:
        return lambda: True
    from deltasync.cli.alerts import Recipients

    recipients = Recipients(client, args.notify, args, say=tell)
    if request.get("dryRun") or request.get("dry_run"):
        return lambda: True
    recipients.subscribe()
    return recipients.send
