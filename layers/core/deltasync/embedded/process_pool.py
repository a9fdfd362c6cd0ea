"""Worker processes, which extract pages on other cores.

A fetching thread talks to a worker over a pipe of its own. ProcessPoolExecutor passes each page through two more
threads of the process that fetches, and makes a first sync take longer. `make bench ONLY=pool` compares the two.
"""

import multiprocessing
import os
import selectors
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_PIPES_PER_WORKER = 3  # so that its next page is already waiting when it finishes one


class _PipePool(Executor):
    def __init__(self, pipes: list[Connection]) -> None:
        self._free: SimpleQueue[Connection] = SimpleQueue()
        for pipe in pipes:
            self._free.put(pipe)

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        """Run a call in a worker. Unlike other executors, this blocks, and returns a future that is done."""
        future: Future[T] = Future()
        pipe = self._free.get()
        try:
            pipe.send((fn, args, kwargs))
            value, error = pipe.recv()
        except BaseException as cause:
            pipe.close()  # its answer may still come, and must not pass for that of the next call
            if isinstance(cause, EOFError | OSError):
                raise BrokenExecutor(
                    "a process that reads pages has died: is the machine short of memory?"
                ) from cause
            raise
        finally:
            self._free.put(pipe)
        if error is None:
            future.set_result(value)
        else:
            future.set_exception(error)
        return future


@contextmanager
def fork_readers(cores: int) -> Iterator[Executor | None]:
    """Start a pool of forked workers, or give None where a fork is not safe.

    It is not safe off Linux, or once there are threads, whose locks a child would inherit.
    """
    if sys.platform != "linux" or threading.active_count() > 1:
        yield None
        return
    with ExitStack() as workers:
        pipes = [workers.enter_context(_worker()) for _ in range(cores)]
        yield _PipePool([pipe for one_of_each in zip(*pipes, strict=True) for pipe in one_of_each])


@contextmanager
def _worker() -> Iterator[tuple[Connection, ...]]:
    parent_ends, worker_ends = zip(
        *[multiprocessing.Pipe() for _ in range(_PIPES_PER_WORKER)], strict=True
    )
    process = multiprocessing.get_context("fork").Process(
        target=_serve, args=(worker_ends,), daemon=True
    )
    process.start()
    for pipe in worker_ends:
        pipe.close()  # or the worker's death would not show as the end of the pipe
    try:
        yield parent_ends
    finally:
        process.kill()  # it holds nothing that could be lost
        process.join()
        for pipe in parent_ends:
            pipe.close()


def _serve(pipes: tuple[Connection, ...]) -> None:
    """Answer calls in a worker. It leaves Ctrl-C to the parent, and exits if the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with selectors.DefaultSelector() as selector, suppress(EOFError, OSError):
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ, pipe)
        while True:
            for key, _ in selector.select():
                key.data.send(_outcome(*key.data.recv()))


def _outcome(
    fn: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[T | None, Exception | None]:
    try:
        return fn(*args, **kwargs), None
    except Exception as error:
        return None, error


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
