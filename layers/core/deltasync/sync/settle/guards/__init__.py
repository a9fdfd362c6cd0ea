"""The guards against reading an outage as a change. `force` lifts them all."""

from dataclasses import dataclass

from deltasync.model.request import Request
from deltasync.model.result import Hold
from deltasync.sync.settle.completeness import SourceCompleteness
from deltasync.sync.settle.guards.lost_fields import lost_field_holds
from deltasync.sync.settle.guards.removals import guard_page_removals, guard_record_removals
from deltasync.sync.settle.pages.decide import PageDecisions
from deltasync.sync.settle.records.decide import RecordSet
from deltasync.sync.settle.sources import RunSources


@dataclass(frozen=True)
class Guarded:
    """What is left to admit, and the report of what is not."""

    pages: PageDecisions
    record_sets: list[RecordSet]
    holds: list[Hold]


def apply_guards(
    request: Request,
    sources: RunSources,
    completeness: SourceCompleteness,
    pages: PageDecisions,
    record_sets: list[RecordSet],
) -> Guarded:
    """Hold back the removals that look like an outage, and report them."""
    pages, page_holds = guard_page_removals(request, sources, completeness, pages)
    record_sets, record_holds = guard_record_removals(request, completeness, record_sets)
    return Guarded(pages, record_sets, page_holds + record_holds + lost_field_holds(sources))
