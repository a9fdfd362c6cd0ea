"""The socket."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast
from wsgiref.types import WSGIApplication

from waitress.server import TcpWSGIServer, create_server

from deltasync.errors import DeltaSyncError

MAX_BODY_BYTES = 6_000_000  # about what a deployed API takes


@contextmanager
def listen(app: WSGIApplication, port: int) -> Iterator[TcpWSGIServer]:
    """Listen on a loopback port. The server's `run` returns on Ctrl-C."""
    # It warns whenever a request waits for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        made = create_server(
            app, host="127.0.0.1", port=port, threads=8, max_request_body_size=MAX_BODY_BYTES
        )
    except OSError as error:
        raise DeltaSyncError(
            f"cannot listen on port {port} ({error.strerror}): choose another with --port"
        ) from None
    server = cast(TcpWSGIServer, made)
    try:
        yield server
    finally:
        server.close()
