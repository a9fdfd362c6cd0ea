"""Serve one stream to an AI agent, by the Model Context Protocol over standard input and output.

It is read-only, unless you give it a spending cap:

deltasync mcp
deltasync mcp --max-total-usd 5 --max-cost-usd 1
"""

import sys
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from deltasync.cli.exits import Exit
from deltasync.cli.options import connect
from deltasync.cli.terminal import tell
from deltasync.errors import InvalidRequest


def configure(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("syncs")
    group.add_argument(
        "--max-total-usd", metavar="USD", help="allow syncs, up to this cost over the server's life"
    )
    group.add_argument(
        "--max-cost-usd",
        metavar="USD",
        help="the highest ceiling of one run (default: what is left)",
    )
    group.add_argument("--base-cost-usd", metavar="USD", help="the price of a run, as for `sync`")
    group.add_argument(
        "--cost-per-chunk-usd", metavar="USD", help="the price of a chunk, as for `sync`"
    )
    group.add_argument("--chunk-size-chars", metavar="N", help="the size of a chunk, as for `sync`")
    group.add_argument(
        "--requests-per-second", metavar="N", help="the highest rate for each host (default: 5)"
    )
    group.add_argument(
        "--allow",
        action="append",
        choices=("force", "forget", "ignore-robots", "post"),
        help="let the agent do this too",
    )


def execute(args: Namespace) -> Exit:
    if find_spec("mcp") is None:
        raise InvalidRequest("this needs the `mcp` extra: pip install 'mcp>=2.4,<3'")
    from deltasync.mcp_server.read_tools import ReadTools
    from deltasync.mcp_server.server import build, serve_stdio
    from deltasync.mcp_server.sync_tools import Bounds, SyncTools

    given = {
        name: getattr(args, name) for name in Bounds.model_fields if getattr(args, name) is not None
    }
    if given and args.max_total_usd is None:
        flag = next(iter(given)).replace("_", "-")
        raise InvalidRequest(f"--{flag} is for syncs: allow them with --max-total-usd")
    bounds = Bounds.parse(given) if given else None
    with connect(args, allow_named_hosts=False, cores=1) as client, client.background() as starter:
        if sys.stdin.isatty():
            tell(
                "Waiting for an MCP client, which should start this command itself. Ctrl-C stops it."
            )
        sync_tools = SyncTools(client, starter, bounds) if bounds else None
        serve_stdio(build(ReadTools(client), sync_tools))
    return Exit.DONE
