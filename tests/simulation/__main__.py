"""Runs seeds on every core, and prints each that fails. `--seed N` replays one, with its trace."""

import argparse
import gc
import multiprocessing
import sys
import time
import traceback
from collections import Counter
from functools import partial

from tests.simulation.seeds import replay_command
from tests.simulation.simulation import Simulation
from tests.simulation.sources.simulation import SourceSimulation
from tests.simulation.stored import Violation

KINDS = {simulation.kind: simulation for simulation in (Simulation, SourceSimulation)}
SOURCES_EVERY = 5
SEEDS_PER_TASK = 100
SEEDS_PER_REPORT = 1000


def main():
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--seeds", type=int, default=5000, help="how many")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--kind", choices=KINDS, help="of faults; by default the seed decides")
    parser.add_argument("--jobs", type=int, help="processes; by default one a core")
    args = parser.parse_args()
    if args.seed is not None:
        return _replay(args.seed, args.kind)
    return _soak(range(args.first, args.first + args.seeds), args.kind, args.jobs)


def _kind_of(seed):
    return "storage" if seed % SOURCES_EVERY else "sources"


def _replay(seed, kind):
    simulation = KINDS[kind or _kind_of(seed)](seed)
    try:
        simulation.run()
    finally:
        for time_s, *what in simulation.scheduler.trace:
            print(f"{time_s:11.3f}", *what)
    return 0


def _soak(seeds, kind, jobs):
    starts = range(0, len(seeds), SEEDS_PER_TASK)
    tasks = [seeds[start : start + SEEDS_PER_TASK] for start in starts]
    totals = Counter()
    happenings = Counter()
    with multiprocessing.Pool(jobs) as pool:
        for counted, tally in pool.imap(partial(_run, kind), tasks):
            totals.update(counted)
            happenings.update(tally)
            if totals["seeds"] % SEEDS_PER_REPORT == 0 or totals["seeds"] == len(seeds):
                print(_progress(totals, seeds), flush=True)
    print(", ".join(f"{name} {count:,}" for name, count in sorted(happenings.items())))
    return int(totals["violations"] > 0)


def _collect_rarely():
    """Spare a worker the search for cycles among its modules, and among objects that die with their seed."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(100_000)


def _progress(totals, seeds):
    clean = " and ".join(f"{totals[kind]:,} of {kind}" for kind in KINDS)
    return (
        f"seeds {seeds[0]:,} to {seeds[totals['seeds'] - 1]:,}: {clean} clean, "
        f"{totals['violations']:,} failed, {totals['cpu_s']:,.0f} s of CPU"
    )


def _run(chosen_kind, seeds):
    """Return the counts of these seeds, and those of what happened in them."""
    _collect_rarely()
    counted = Counter(seeds=len(seeds))
    tally = Counter()
    start_s = time.process_time()
    for seed in seeds:
        kind = chosen_kind or _kind_of(seed)
        try:
            tally.update(KINDS[kind](seed).run().tally)
            counted[kind] += 1
        except (Violation, Exception) as error:
            counted["violations"] += 1
            problem = traceback.format_exception_only(error)[-1].strip()
            print(f"{replay_command(kind, seed)}: {problem}", flush=True)
    counted["cpu_s"] = time.process_time() - start_s
    return counted, tally


if __name__ == "__main__":
    sys.exit(main())
