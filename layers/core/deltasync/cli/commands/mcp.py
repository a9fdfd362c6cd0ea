"""Serve one stream to an AI agent, by the Model Context Protocol over standard input and output.

It is read-only, unless you give it a spending cap:

deltasync mcp --index docs.db
deltasync mcp --max-total-usd 5 --max-cost-usd 1
"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

from deltasync.cli.exits import Exit
from deltasync.cli.options import add_index, connect, open_index
from deltasync.cli.terminal import tell
from deltasync.errors import InvalidRequest

STACK_SPENDING_FOLDER = "~/.deltasync-mcp"


def configure(parser: ArgumentParser) -> None:
    add_index(parser)
    group = parser.add_argument_group("syncs")
    group.add_argument(
        "--max-total-usd",
        metavar="USD",
        help="allow syncs, up to this cost in all, over restarts too",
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
    from deltasync.mcp_server.server import build, serve_stdio
    from deltasync.mcp_server.spending import Spending
    from deltasync.mcp_server.sync_tools import Bounds, SyncTools
    from deltasync.storage.local.store import open_local

    given = {
        name: getattr(args, name) for name in Bounds.model_fields if getattr(args, name) is not None
    }
    if given and args.max_total_usd is None:
        flag = next(iter(given)).replace("_", "-")
        raise InvalidRequest(f"--{flag} is for syncs: allow them with --max-total-usd")
    bounds = Bounds.parse(given) if given else None
    with ExitStack() as opened:
        client = opened.enter_context(connect(args, allow_named_hosts=False, cores=1))
        index = open_index(args, client)
        starter = opened.enter_context(client.background())
        sync_tools = None
        if bounds and args.stack:
            # A stack's writer may not write to its table, so the account is kept on this machine.
            home = opened.enter_context(open_local(Path(STACK_SPENDING_FOLDER).expanduser()))
            spending = Spending(home, f"{args.stack}#{client.stream}")
            sync_tools = SyncTools(client, starter, bounds, spending)
        elif bounds:
            sync_tools = SyncTools(client, starter, bounds, Spending(starter.store, client.stream))
        if sys.stdin.isatty():
            tell(
                "Waiting for an MCP client, which should start this command itself. Ctrl-C stops it."
            )
        serve_stdio(build(client, sync_tools, index))
    return Exit.DONE
