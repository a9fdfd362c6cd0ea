"""`deltasync serve` in a process of its own."""

import re
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def serving(store, *flags):
    """Gives the server's URL, and checks that SIGTERM ends it quietly."""
    command = [
        sys.executable,
        "-m",
        "deltasync",
        "serve",
        "--store",
        str(store),
        "--port",
        "0",
        *flags,
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield re.search(r"http://[\d.:]+", process.stdout.readline())[0]
        finally:
            process.terminate()
            errors = process.communicate(timeout=60)[1]
        assert process.returncode in (0, 143) and "Traceback" not in errors, errors
