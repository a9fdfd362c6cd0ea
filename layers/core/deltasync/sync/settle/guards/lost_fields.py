"""Reporting the records that the stage step held back, since the list lost a field that is watched."""

from deltasync.model.result import Hold
from deltasync.sync.observations import MESSAGE_CHARS, RecordSetObservation
from deltasync.sync.settle.sources import RunSources


def lost_field_holds(sources: RunSources) -> list[Hold]:
    return [
        _hold(source.name, source.records)
        for source in sources
        if source.records and source.records.held
    ]


def _hold(source: str, records: RecordSetObservation) -> Hold:
    nearest = records.seen["missing"]
    names = [f"{name!r} (the nearest is {nearest[name]!r})" for name in records.lost_fields]
    message = (
        f"no record has the field {' or '.join(names)} any more, so {records.held:,} record(s) are held. "
        "Correct `watch` or `status`, or if the field is rightly gone, sync with `force`"
    )
    return Hold(
        source=source, reason="removals", count=records.held, message=message[:MESSAGE_CHARS]
    )
