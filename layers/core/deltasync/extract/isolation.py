"""Runs a parser in a process of its own, which can be stopped.

A thread inside PDFium cannot be interrupted, two threads must not enter it at once, and a
crash in it would end the whole run. `multiprocessing` does not serve: the workers that read
pages are daemons, which it does not allow to have children.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from deltasync.errors import SourceError
from deltasync.extract import limits

# Fetching threads outnumber cores, and each child takes memory.
_SLOTS = threading.BoundedSemaphore(2)
_CHILD_PROGRAM = f"from {__name__} import serve; serve()"


def run_isolated(parser: str, body: bytes) -> Any:
    """Returns what the function named `module:function` makes of the body, through JSON.

    Raises SourceError if the parser fails, crashes or runs out of time or memory.
    """
    # Lambda adds its layers to `sys.path` after start-up, so a child would not find them.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        with _SLOTS:
            child = subprocess.run(
                [sys.executable, "-P", "-c", _CHILD_PROGRAM, parser, str(limits.MAX_PARSE_CPU_S)],
                input=body,
                capture_output=True,
                env=environment,
                timeout=limits.MAX_PARSE_WALL_S,
            )
    except subprocess.TimeoutExpired:
        raise limits.too_slow() from None
    if sys.platform != "win32" and child.returncode == -signal.SIGXCPU:
        raise limits.too_slow()
    if child.returncode:
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise limits.damaged(f"its parser ended with status {child.returncode} {last_words}")
    answer = json.loads(child.stdout)
    if "reason" in answer:
        raise SourceError(answer["reason"], answer["message"])
    return answer["value"]


def serve() -> None:
    """Is the child: parses standard input, and writes the answer to standard output."""
    _, parser_name, cpu_s = sys.argv
    _limit_self(int(cpu_s))
    parser = resolve_name(parser_name)
    try:
        answer = {"value": parser(sys.stdin.buffer.read())}
    except Exception as error:
        failure = _as_source_error(error)
        answer = {"reason": failure.reason, "message": failure.message}
    sys.stdout.write(json.dumps(answer))


def _limit_self(cpu_s: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # a limit is already lower, or macOS refuses
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s + 1))
        resource.setrlimit(resource.RLIMIT_DATA, (limits.MAX_PARSER_MEMORY_BYTES,) * 2)


def _as_source_error(error: Exception) -> SourceError:
    if isinstance(error, SourceError):
        return error
    if isinstance(error, MemoryError):
        return limits.too_large(limits.MAX_PARSER_MEMORY_BYTES, "bytes of memory")
    return limits.damaged(f"{type(error).__name__}: {error}")
