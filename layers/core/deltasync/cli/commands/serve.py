"""Serve the HTTP API, and a read-only page of what changed, to this machine alone.

deltasync serve
deltasync serve --index docs.db
deltasync serve --stack prod --port 9000
"""

from argparse import ArgumentParser, Namespace

from deltasync.cli.exits import Exit
from deltasync.cli.options import add_index, connect, open_index
from deltasync.errors import InvalidRequest


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=8377, metavar="N", help="0 takes a free one (default: 8377)"
    )
    parser.add_argument(
        "--allow-named-hosts",
        action="store_true",
        help="let a sync fetch the private and loopback hosts that it names",
    )
    add_index(parser)


def execute(args: Namespace) -> Exit:
    from deltasync.api.routes import ROUTES
    from deltasync.web.app import App
    from deltasync.web.place import ServedPlace
    from deltasync.web.search_route import search_route
    from deltasync.web.server import listen

    if not 0 <= args.port <= 65_535:
        raise InvalidRequest("--port takes a number from 0 to 65535")
    with (
        connect(args, allow_named_hosts=args.allow_named_hosts, cores=1) as client,
        client.background() as starter,
    ):
        client.health()  # a stack that cannot be reached is an error now, not on the first page
        index = open_index(args, client)
        routes = (*ROUTES, search_route(index)) if index else ROUTES
        indexes = {client.stream: index} if index else {}
        place = ServedPlace(starter.folder, args.stack, starter.presence(), indexes)
        with listen(App(starter, client.stream, routes, place), args.port) as server:
            print(
                f"Serving on http://127.0.0.1:{server.getsockname()[1]}/ (Ctrl-C stops it)",
                flush=True,
            )
            server.run()
    return Exit.DONE
