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
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_PIPES_PER_WORKER = 3  # so that its next page is already waiting when it finishes one
MAX_CALL_S = 300
MAX_ADDED_BYTES = 2 << 30  # of address space, beyond what a worker starts with


class _PipePool(Executor):
    def __init__(self, pipes: list[Connection], spawner: Connection) -> None:
        self._spawner = spawner
        self._spawner_lock = threading.Lock()
        self._free: SimpleQueue[Connection] = SimpleQueue()
        for pipe in pipes:
            self._free.put(pipe)

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        """Run a call in a worker. Unlike other executors, this blocks, and returns a future that is done.

        Raises BrokenExecutor if the call kills a worker that has nothing else to do. The pool stays usable.
        """
        call = (fn, args, kwargs)
        pipe = self._free.get()
        try:
            outcome = _exchange(pipe, call)
            if outcome is None:
                # Another thread's call may have killed the worker, so this one gets a worker to itself.
                pipe = self._new_worker()
                outcome = _exchange(pipe, call)
        finally:
            self._free.put(pipe)
        if outcome is None:
            raise BrokenExecutor("a process that reads pages has died")
        value, error = outcome
        future: Future[T] = Future()
        if error is None:
            future.set_result(value)
        else:
            future.set_exception(error)
        return future

    def _new_worker(self) -> Connection:
        ours, theirs = multiprocessing.Pipe()
        with theirs, self._spawner_lock, suppress(OSError):  # If it fails, so does the exchange.
            send_handle(self._spawner, theirs.fileno(), 0)
        return ours


def _exchange(pipe: Connection, call: object) -> tuple[Any, Exception | None] | None:
    """Send a call and return its value and error, or None if the worker is dead."""
    try:
        pipe.send(call)
        value, error = pipe.recv()
    except BaseException as cause:
        pipe.close()  # its answer may still come, and must not pass for that of the next call
        if isinstance(cause, EOFError | OSError):
            return None
        raise
    return value, error


@contextmanager
def fork_readers(cores: int, preload: Sequence[str] = ()) -> Iterator[Executor | None]:
    """Start a pool of forked workers, or give None where a fork is not safe.

    Each worker imports the modules of `preload` at once, while it would otherwise wait for its first call.

    A fork is not safe off Linux, or once there are threads, whose locks a child would inherit. For that reason the
    successors of dead workers are forked by a process that is started now, and never has a thread.
    """
    if sys.platform != "linux" or threading.active_count() > 1:
        yield None
        return

    def work(*pipes: Connection) -> None:
        for module in preload:
            import_module(module)
        _serve(*pipes)

    with ExitStack() as children:
        (spawner,) = children.enter_context(_child(_spawn_workers, 1))
        pipes = [children.enter_context(_child(work, _PIPES_PER_WORKER)) for _ in range(cores)]
        in_turn = [pipe for one_of_each in zip(*pipes, strict=True) for pipe in one_of_each]
        yield _PipePool(in_turn, spawner)


@contextmanager
def _child(main: Callable[..., None], pipe_count: int) -> Iterator[tuple[Connection, ...]]:
    """Fork a process that runs `main` on its ends of some pipes, and give the other ends."""
    parent_ends, child_ends = zip(*[multiprocessing.Pipe() for _ in range(pipe_count)], strict=True)

    def run() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is left to the parent.
        for pipe in parent_ends:
            pipe.close()
        main(*child_ends)

    process = multiprocessing.get_context("fork").Process(target=run, daemon=True)
    process.start()
    for pipe in child_ends:
        pipe.close()  # or the child's death would not show as the end of the pipe
    try:
        yield parent_ends
    finally:
        process.kill()  # it holds nothing that could be lost
        process.join()
        process.close()  # which tells the workers that it forked to exit
        for pipe in parent_ends:
            pipe.close()


def _spawn_workers(requests: Connection) -> None:
    """Fork a worker for each pipe that the parent sends."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that dead workers need no reaping
    with suppress(EOFError, OSError):
        while True:
            with Connection(recv_handle(requests)) as pipe:
                if os.fork() == 0:
                    try:
                        requests.close()
                        _serve(pipe)
                    finally:
                        os._exit(0)


def _serve(*pipes: Connection) -> None:
    """Answer calls in a worker, within its bounds. It exits if the parent is killed."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _limit_memory()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which kills, even inside a parser's C code
    with selectors.DefaultSelector() as selector, suppress(EOFError, OSError, MemoryError):
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ, pipe)
        while True:
            for key, _ in selector.select():
                call = key.data.recv()
                signal.setitimer(signal.ITIMER_REAL, MAX_CALL_S)
                outcome = _outcome(*call)
                signal.setitimer(signal.ITIMER_REAL, 0)
                key.data.send(outcome)


def _limit_memory() -> None:
    import resource  # Windows does not have it.

    # It fails where /proc is not mounted, or where the hard limit is lower already.
    with suppress(OSError, ValueError):
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        limit = pages * resource.getpagesize() + MAX_ADDED_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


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
