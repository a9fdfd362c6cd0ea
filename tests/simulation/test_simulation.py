import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.simulation import sabotage
from tests.simulation.seeds import run_clean, sabotages_in, seed_that_catches
from tests.simulation.simulation import Simulation

HAPPENINGS = (
    "committed",
    "unchanged",
    "busy",
    "failed",
    "budget_exceeded",
    "theft",
    "duplicate",
    "replay",
    "collected",
)
FAULTS = ("failure", "resend", "stall", "death")


def test_no_seed_breaks_an_invariant():
    tally = run_clean(Simulation, range(150))
    assert [kind for kind in HAPPENINGS + FAULTS if not tally[kind]] == []


@pytest.mark.parametrize("kind", ["storage", "sources"])
def test_a_seed_replays_exactly_in_another_process(kind):
    def trace(hash_seed):
        command, env = (
            [sys.executable, "-m", "tests.simulation", "--kind", kind, "--seed", "9"],
            {"PYTHONHASHSEED": hash_seed},
        )
        return subprocess.check_output(
            command, env=os.environ | env, cwd=Path(__file__).parents[2], text=True
        )

    first = trace("1")
    assert first == trace("2") and "commit" in first


@pytest.mark.parametrize("harm", sabotages_in(sabotage), ids=lambda harm: harm.__name__)
def test_a_removed_safeguard_is_caught(harm):
    seed = seed_that_catches(Simulation, harm)
    assert seed is not None
    run_clean(Simulation, [seed])
