import pytest

from tests.simulation.seeds import run_clean, sabotages_in, seed_that_catches
from tests.simulation.sources import sabotage
from tests.simulation.sources.simulation import SourceSimulation

HAPPENINGS = (
    "committed",
    "unchanged",
    "failed",
    "budget_exceeded",
    "deferred",
    "reread",
    "hidden change",
    "confirmed outage",
    "held as removals",
    "held as identical",
    "held as empty",
)


def test_no_seed_hides_a_change_or_commits_an_outage():
    tally = run_clean(SourceSimulation, range(100))
    assert [kind for kind in HAPPENINGS if not tally[kind]] == []


@pytest.mark.parametrize("harm", sabotages_in(sabotage), ids=lambda harm: harm.__name__)
def test_a_removed_safeguard_is_caught(harm):
    seed = seed_that_catches(SourceSimulation, harm)
    assert seed is not None
    run_clean(SourceSimulation, [seed])
