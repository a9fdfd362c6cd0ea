import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.simulation import sabotage
from tests.simulation.model import Violation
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


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_no_seed_breaks_an_invariant(first):
    tally = Counter()
    for seed in range(first, first + 100):
        try:
            tally += Simulation(seed).run().tally
        except (Violation, Exception) as error:
            raise AssertionError(f"replay it with: make soak ARGS='--seed {seed}'") from error
    assert [kind for kind in HAPPENINGS + FAULTS if not tally[kind]] == []


def test_a_seed_replays_exactly_in_another_process():
    def trace(hash_seed):
        command, env = (
            [sys.executable, "-m", "tests.simulation", "--seed", "9"],
            {"PYTHONHASHSEED": hash_seed},
        )
        return subprocess.check_output(
            command, env=os.environ | env, cwd=Path(__file__).parents[2], text=True
        )

    first = trace("1")
    assert first == trace("2") and "commit#" in first


@pytest.mark.parametrize("harm", sabotage.ALL, ids=lambda harm: harm.__name__)
def test_a_removed_safeguard_is_caught(harm, monkeypatch):
    harm(monkeypatch)
    with pytest.raises(Violation):
        for seed in range(3000):
            Simulation(seed).run()
