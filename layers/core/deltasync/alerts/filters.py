"""Which changes an alert is about."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from deltasync.alerts.thresholds import Threshold
from deltasync.delta.commit_diff import PageDiff, RecordDiff
from deltasync.delta.fields import values_at
from deltasync.errors import InvalidRequest
from deltasync.identity.ids import fingerprint
from deltasync.model.row import Event, FieldChange, Row

# In the order of a digest, so that what is cut off matters least.
ALERT_EVENTS: tuple[Event, ...] = ("STATUS_CHANGE", "UPDATED", "REMOVED", "NEW", "MOVED")


@dataclass(frozen=True)
class AlertFilter:
    """A change must have one of the events, come from one of the sources, and change a field or cross a threshold.

    An empty set lets everything pass.
    """

    events: frozenset[str] = frozenset()
    sources: frozenset[str] = frozenset()
    fields: frozenset[str] = frozenset()
    thresholds: frozenset[Threshold] = frozenset()

    @classmethod
    def parse(
        cls,
        events: Iterable[str] = (),
        sources: Iterable[str] = (),
        fields: Iterable[str] = (),
        thresholds: Iterable[str] = (),
    ) -> Self:
        named = frozenset(event.strip().upper() for given in events for event in given.split(","))
        unknown = sorted(named.difference(ALERT_EVENTS))
        if unknown:
            raise InvalidRequest(
                f"an alert has no event {unknown[0][:200]!r}: choose from {', '.join(ALERT_EVENTS)}"
            )
        limits = frozenset(map(Threshold.parse, thresholds))
        return cls(named, frozenset(sources), frozenset(fields), limits)

    @property
    def fingerprint(self) -> str:
        """A hash that is equal for equal filters. It is stored, so a new condition must leave it as it is."""
        parts = (self.events, self.sources, self.fields, self.thresholds)
        return fingerprint([sorted(map(str, part)) for part in parts])

    @property
    def watched_fields(self) -> frozenset[str]:
        return self.fields | {threshold.field for threshold in self.thresholds}

    def covers(self, source: str) -> bool:
        return not self.sources or source in self.sources

    def narrow(self, diff: PageDiff | RecordDiff) -> PageDiff | RecordDiff | None:
        """Returns a diff with only the sections or fields that pass, or None if nothing does."""
        if not self.covers(diff.source):
            return None
        if isinstance(diff, RecordDiff):
            return self._narrow_record(diff) if self._has_event(diff.event) else None
        if self.watched_fields:
            return None
        sections = [section for section in diff.sections if self._has_event(section.event)]
        return replace(diff, sections=sections) if sections else None

    def _has_event(self, event: Event) -> bool:
        return not self.events or event in self.events

    def _narrow_record(self, diff: RecordDiff) -> RecordDiff | None:
        if not self.watched_fields:
            return diff
        if diff.event in ("NEW", "REMOVED"):
            return diff if self._passes_whole(diff.row) else None
        changes = [change for change in diff.row.changes or () if self._passes(change)]
        if not changes:
            return None
        return replace(diff, row=diff.row.model_copy(update={"changes": changes}))

    def _passes_whole(self, row: Row) -> bool:
        """Judges a record that came or went. That is no change of a field, unless its event was asked for."""
        has_field = any(_values(row.record, field) for field in self.fields)
        if has_field and row.event in self.events:
            return True
        return row.event == "NEW" and any(
            threshold.is_met(_values(row.record, threshold.field)) for threshold in self.thresholds
        )

    def _passes(self, change: FieldChange) -> bool:
        changes_field = any(_changes_field(change, field) for field in self.fields)
        return changes_field or any(
            threshold.may_be_crossed(*_sides(change, threshold.field))
            for threshold in self.thresholds
        )


def _changes_field(change: FieldChange, field: str) -> bool:
    is_at_or_under_field = f"{change.path}.".startswith(f"{field}.")
    before, after = _sides(change, field)
    return is_at_or_under_field or before != after


def _sides(change: FieldChange, field: str) -> tuple[list[Any], list[Any]]:
    """Returns a field's values before and after a change, which may be that of an array above it."""
    return _values({change.path: change.before}, field), _values({change.path: change.after}, field)


def _values(record: dict[str, Any] | None, field: str) -> list[Any]:
    """Returns the values at a dotted path, each item of an array by itself, without the empty ones."""
    found = (value if isinstance(value, list) else [value] for value in values_at(record, field))
    return [item for items in found for item in items if item not in (None, "")]
