"""A progress bar, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    doing: str = "Checking", unit: str = "pages"
) -> Iterator[Callable[[int, int], None] | None]:
    """Yield the function to call with the units done and the units known, or None where nobody is watching."""
    if not sys.stderr.isatty():
        yield None
        return
    import threading

    from tqdm import tqdm

    # Workers are forked after this, so tqdm may start no thread; and only this process draws.
    tqdm.monitor_interval = 0
    lock = threading.RLock()
    tqdm.set_lock(lock)
    with tqdm(desc=doing, unit=f" {unit}", leave=False, dynamic_ncols=True, miniters=1) as bar:

        def show(done: int, total: int) -> None:
            with lock:
                bar.total = max(total, done)
                bar.update(done - bar.n)

        yield show
