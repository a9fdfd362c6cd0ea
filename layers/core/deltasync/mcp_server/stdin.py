"""Standard input that does not hold up a stop. The SDK's own read outlasts Ctrl-C and SIGTERM, until a line comes."""

import asyncio
import sys
import threading
from concurrent.futures import Future

import anyio


class _CancellableInput(anyio.AsyncFile[str]):
    async def readline(self) -> str:
        line: Future[str] = Future()
        line.set_running_or_notify_cancel()  # so that a read which nobody awaits any more can still end
        threading.Thread(target=self._read, args=(line,), name="stdin", daemon=True).start()
        return await asyncio.wrap_future(line)

    def _read(self, line: Future[str]) -> None:
        try:
            line.set_result(self.wrapped.readline())
        except OSError as error:
            line.set_exception(error)


def standard_input() -> anyio.AsyncFile[str]:
    """Open standard input anew, since Python aborts at exit if a thread still holds the lock of `sys.stdin`."""
    return _CancellableInput(
        open(sys.stdin.fileno(), encoding="utf-8", errors="replace", closefd=False)
    )
