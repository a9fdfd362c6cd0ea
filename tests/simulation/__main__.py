"""Runs seeds on every core, and prints each that fails. `--seed N` replays one, with its trace."""

import argparse
import multiprocessing
import sys
import time
import traceback
from collections import Counter

from tests.simulation.model import Violation
from tests.simulation.simulation import Simulation

SEEDS_PER_TASK = 100


def main():
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--seeds", type=int, default=100_000, help="how many")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--jobs", type=int, help="processes; by default one a core")
    args = parser.parse_args()
    return (
        _soak(range(args.first, args.first + args.seeds), args.jobs)
        if args.seed is None
        else _replay(args.seed)
    )


def _replay(seed):
    simulation = Simulation(seed)
    try:
        simulation.run()
    finally:
        for time_s, *what in simulation.scheduler.trace:
            print(f"{time_s:9.3f}", *what)
    return 0


def _soak(seeds, jobs):
    tally, done = Counter(), 0
    with multiprocessing.Pool(jobs) as pool:
        tasks = [
            seeds[start : start + SEEDS_PER_TASK] for start in range(0, len(seeds), SEEDS_PER_TASK)
        ]
        for counted in pool.imap(_run, tasks):
            tally.update(counted)
            done += SEEDS_PER_TASK
            if done % 5000 == 0 or done >= len(seeds):
                print(
                    ", ".join(f"{name} {round(count):,}" for name, count in sorted(tally.items())),
                    flush=True,
                )
    return int(tally["violations"] > 0)


def _run(seeds):
    tally, start_s = Counter(seeds=len(seeds), violations=0), time.process_time()
    for seed in seeds:
        try:
            tally.update(Simulation(seed).run().tally)
        except (Violation, Exception) as error:
            tally["violations"] += 1
            print(
                f"make soak ARGS='--seed {seed}':",
                traceback.format_exception_only(error)[-1].strip(),
                flush=True,
            )
    tally["CPU seconds"] = time.process_time() - start_s
    return tally


if __name__ == "__main__":
    sys.exit(main())
