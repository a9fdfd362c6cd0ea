"""Running many seeds of either simulation in a test."""

from collections import Counter

import pytest

from tests.simulation.stored import Violation

MAX_SEARCHED_SEEDS = 5000


def caught_from(seed):
    """Mark a function as a sabotage, with the seed at which to begin the search. Some take thousands to find."""

    def mark(harm):
        harm.first_seed = seed
        return harm

    return mark


def sabotages_in(module):
    return [value for value in vars(module).values() if hasattr(value, "first_seed")]


def replay_command(kind, seed):
    return f"make soak ARGS='--kind {kind} --seed {seed}'"


def run_clean(simulation, seeds):
    """Run seeds that must all pass, and count what happened in them."""
    tally = Counter()
    for seed in seeds:
        try:
            tally += simulation(seed).run().tally
        except (Violation, Exception) as error:
            command = replay_command(simulation.kind, seed)
            raise AssertionError(f"replay it with: {command}") from error
    return tally


def seed_that_catches(simulation, harm):
    """Return the first seed that finds a violation under a sabotage, or None."""
    with pytest.MonkeyPatch.context() as patch:
        harm(patch)
        for seed in range(harm.first_seed, harm.first_seed + MAX_SEARCHED_SEEDS):
            try:
                simulation(seed).run()
            except Violation:
                return seed
    return None
