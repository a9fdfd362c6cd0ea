"""Runs the benchmarks, and prints their tables as Markdown for docs/operating/performance.md.

A benchmark is a module `bench_NAME.py` in this folder. Its `run(bench)` takes a `Bench` and yields `Table`s.
"""

import argparse
import os
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.benchmarks.bench import Bench, Skipped

NAMES = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
ON_REQUEST = ("aws_scale",)  # it takes longer than all the others together


def main():
    args = _arguments()
    print(f"{_machine()} Best of {args.rounds}.\n", flush=True)
    skipped = False
    for name in args.only or [name for name in NAMES if name not in ON_REQUEST]:
        with tempfile.TemporaryDirectory(prefix="deltasync-bench-") as scratch:
            bench = Bench(args.corpus, args.peer_python, Path(scratch), args.rounds)
            try:
                for table in import_module(f"tests.benchmarks.bench_{name}").run(bench):
                    print(table.markdown(), flush=True)
            except Skipped as why:
                print(f"{name} was skipped: {why}", file=sys.stderr)
                skipped = True
    return int(skipped)


def _arguments():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument(
        "only",
        nargs="*",
        metavar="NAME",
        help=f"any of {', '.join(NAMES)} (default: all but aws_scale)",
    )
    parser.add_argument(
        "--corpus", type=Path, help="a folder of sets, each a folder or a .tar.xz archive"
    )
    parser.add_argument("--peer-python", type=Path, default=Path(".tools/peers/bin/python"))
    parser.add_argument("--rounds", type=int, default=3, help="how often each timing is taken")
    args = parser.parse_args()
    if unknown := set(args.only) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)!r}: choose from {', '.join(NAMES)}")
    if args.rounds < 1:
        parser.error("ROUNDS must be at least 1")
    return args


def _machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    model = next(
        (line.partition(": ")[2] for line in lines if line.startswith("model name")),
        platform.machine(),
    )
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    load = os.getloadavg()[0]
    return f"{model}, {cores} cores, {platform.system()}, Python {platform.python_version()}, load {load:.1f} at start."


if __name__ == "__main__":
    sys.exit(main())
