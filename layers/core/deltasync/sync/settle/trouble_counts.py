"""Keeping the head's counts of failing and held sources true. A stack's health check may read only the head."""

from collections.abc import Mapping

from deltasync.log.head import read_head
from deltasync.log.state import SourceState, State, TroubleCounts
from deltasync.sync.leased_run import LeasedRun


def next_trouble_counts(
    leased: LeasedRun, changed: Mapping[str, SourceState], state_ref: str | None
) -> TroubleCounts | None:
    """Return the counts for the state that a run leaves, or None if those in the head still hold."""
    if leased.settings.dry_run:
        return None
    trouble_changed = any(
        _trouble_of(entry) != _trouble_of(leased.state.source(name) or SourceState())
        for name, entry in changed.items()
    )
    if not trouble_changed and read_head(leased.store, leased.run.stream).has_trouble_counts:
        return None
    return State(leased.state.objects, state_ref).count_trouble()


def _trouble_of(source: SourceState) -> tuple[bool, bool]:
    return source.failing, bool(source.held)
