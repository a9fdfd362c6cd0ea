"""When a page or a file must be fetched with no condition, since its validators may be wrong.

Each URL has its own moment in every `refetchSecs`. A run refetches the URLs whose moment has come since the last
check, and those whose turn an earlier run missed. Both facts are in the note of that check, which every run
overwrites anyway, so a quiet run writes no state.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property

from deltasync.log.last_checked import Refetched, latest_notes, refetched_of, url_tag
from deltasync.model.source import Source
from deltasync.storage.ports import Item
from deltasync.sync.leased_run import LeasedRun


def is_due(url: str, period_s: int, last_ms: int, now_ms: int) -> bool:
    """Tell whether a URL's own moment in each period has come since `last_ms`.

    The moment is taken from the URL. So the work is spread evenly, and no time needs to be stored for each page.
    """
    period_ms = period_s * 1000
    if not period_ms:
        return True
    phase_ms = zlib.crc32(url.encode()) * period_ms >> 32
    return (now_ms + phase_ms) // period_ms != (last_ms + phase_ms) // period_ms


@dataclass(frozen=True)
class RefetchSchedule:
    """Which URLs one run fetches with no condition. If `last` is not known, all are."""

    leased: LeasedRun
    last: Refetched | None

    def must_refetch(self, source: Source, url: str) -> bool:
        """Tell whether a URL's validators and lastmod are to be ignored in this run."""
        if self.leased.settings.force or self.last is None:
            return True
        if self._missed and url_tag(url) in self._missed:
            return True
        return is_due(url, source.refetch_secs, self.last["until_ms"], self.leased.run.accepted_ms)

    @cached_property
    def _missed(self) -> frozenset[str]:
        return frozenset(self.last["missed"] if self.last else ())


def last_refetched(leased: LeasedRun, own_note: Item) -> Refetched | None:
    """Return how far the run's sources have been refetched.

    `own_note` is that of the last run of the same work. A request that is new goes by the notes of other requests
    that had its sources.
    """
    if own_note:
        return refetched_of(own_note)
    state = leased.state
    state.sources.preload(leased.positions)
    known = [name for name in leased.positions if state.source(name)]
    if not known:
        return Refetched(until_ms=leased.run.accepted_ms, missed=[])
    notes = latest_notes(leased.store, leased.run.stream, known)
    if notes is None:
        return None
    each = [refetched_of(note) for note in notes]
    return Refetched(
        until_ms=min(refetched["until_ms"] for refetched in each),
        missed=sorted({tag for refetched in each for tag in refetched["missed"]}),
    )
