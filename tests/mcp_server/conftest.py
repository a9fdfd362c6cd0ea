from contextlib import ExitStack

import mcp
import pytest
from anyio.from_thread import start_blocking_portal

from deltasync import Client
from deltasync.mcp_server.server import build
from deltasync.mcp_server.spending import Spending
from deltasync.mcp_server.sync_tools import Bounds, SyncTools
from tests.mcp_server.agent import Agent


@pytest.fixture
def client(tmp_path):
    with Client(tmp_path, allow_named_hosts=True) as opened:
        yield opened


@pytest.fixture
def connect(client):
    """Opens a session with the server that is given, or with a new one that has these bounds."""
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        starter = stack.enter_context(client.background())

        def open_agent(server=None, index=None, **bounds):
            spending = Spending(starter.store, client.stream)
            sync_tools = SyncTools(client, starter, Bounds(**bounds), spending) if bounds else None
            session = mcp.Client(server or build(client, sync_tools, index))
            return Agent(portal, stack.enter_context(portal.wrap_async_context_manager(session)))

        yield open_agent
