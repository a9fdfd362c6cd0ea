"""Wall time, CPU time and peak memory of a command, on Linux and macOS."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

_MAXRSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10
_SETTINGS = {
    "PYTHONDONTWRITEBYTECODE": "",  # both sides run from compiled bytecode, as an installed package does
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "DO_NOT_TRACK": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "NO_PROXY": "127.0.0.1",
}


class Run(NamedTuple):
    wall_s: float
    cpu_s: float  # user and system, of the process and the children that it waited for
    peak_mib: float  # of the largest of them. Linux starts the count at the caller's own size, so keep that small
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def measure(command, env=None):
    """Raises if the command fails, so that no figure stands for work that was not done."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        with subprocess.Popen(
            command, stdout=stdout, stderr=stderr, env=os.environ | _SETTINGS | (env or {})
        ) as child:
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        wall_s = time.perf_counter() - start
        run = Run(
            wall_s,
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss / _MAXRSS_PER_MIB,
            *map(_text, (stdout, stderr)),
        )
    if child.returncode:
        raise RuntimeError(
            f"{command} ended with status {child.returncode}:\n{run.stderr[-2000:]}{run.stdout[:2000]}"
        )
    return run


def converse(command):
    """Starts a command that answers line by line, with the same settings."""
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | _SETTINGS,
    )


def _text(file):
    file.seek(0)
    return file.read().decode(errors="replace")
