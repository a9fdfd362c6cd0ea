"""The `deltasync` command, with ProcessPoolExecutor in place of its own pool."""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module

from deltasync.cli.main import main
from deltasync.embedded import process_pool


@contextmanager
def standard_pool(cores, preload):
    def import_modules():
        for module in preload:
            import_module(module)

    with ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), import_modules) as pool:
        pool.submit(os.getpid)  # forks every worker now, before the run starts its threads
        yield pool


process_pool.fork_readers = standard_pool
sys.exit(main(sys.argv[1:]))
