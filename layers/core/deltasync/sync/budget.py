"""The ceiling, as a number of chunks."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Context, Decimal
from fractions import Fraction
from typing import NamedTuple

from deltasync.log.state import State, document_from
from deltasync.model.base import NO_CEILING
from deltasync.model.request import Request
from deltasync.sync.observations import Observation, PageObservation, RecordSetObservation

_EXACT = Context(prec=60)


class Prices(NamedTuple):
    base_usd: Decimal
    per_chunk_usd: Decimal

    def chunks_within(self, ceiling_usd: Decimal) -> int:
        """Return how many chunks a ceiling pays for: -1 if not even the base cost fits."""
        if ceiling_usd < self.base_usd:
            return -1
        if not self.per_chunk_usd:
            return sys.maxsize
        return (Fraction(ceiling_usd) - Fraction(self.base_usd)) // Fraction(self.per_chunk_usd)


_FREE = Prices(Decimal(0), Decimal(0))
_LIST_PRICES = Prices(
    Request.model_fields["base_cost_usd"].default,
    Request.model_fields["cost_per_chunk_usd"].default,
)


class Budget:
    """A run's prices and ceiling. `allowance` is how many new and changed chunks fit, or -1."""

    def __init__(self, request: Request, cap_usd: Decimal | None) -> None:
        billed = request.op == "sync"
        self._billed = billed
        self._prices = (
            Prices(request.base_cost_usd, request.cost_per_chunk_usd) if billed else _FREE
        )
        self._ceiling_usd = request.max_cost_usd or Decimal(0)
        self._cap_usd = cap_usd
        self._requested_allowance = self._prices.chunks_within(self._ceiling_usd)
        self.allowance = self._requested_allowance
        if billed and cap_usd is not None:
            self.allowance = min(
                self._requested_allowance,
                self._prices.chunks_within(cap_usd),
                # Without this, a caller could dodge the cap by naming prices of zero.
                _LIST_PRICES.chunks_within(cap_usd),
            )

    @property
    def is_priced(self) -> bool:
        """Whether the cost means something to the caller, who set a ceiling or prices."""
        has_ceiling = self._ceiling_usd != Decimal(NO_CEILING)
        return self._billed and (has_ceiling or self._prices != _LIST_PRICES)

    def cost_usd(self, chunks: int) -> Decimal:
        return _EXACT.fma(self._prices.per_chunk_usd, chunks, self._prices.base_usd)

    def shortfall(self, chunks: int) -> str:
        """Say what this many chunks need, and which limit is in the way."""
        work = f"at least {chunks:,} new and changed chunks need" if chunks else "any run needs"
        need = f"{work} ${self.cost_usd(chunks):f}"
        if self.allowance < self._requested_allowance:
            return f"{need}, and the operator caps a run at ${self._cap_usd:f} ({max(0, self.allowance):,} chunks)"
        return f"{need}, and maxCostUsd is ${self._ceiling_usd:f}"


def min_billed_chunks(
    observations: Iterable[Observation], state: State, positions: Mapping[str, int], largest: int
) -> int:
    """Return a lower bound on the chunks billed for real changes, whatever later pages bring.

    Text that the state has could still be a move, so it does not count.
    Nor does a page with more than `largest` chunks of other text.
    """
    known: set[str] = set()
    owners: dict[str, str] = {}
    for url, value in state.documents.items():
        document = document_from(value)
        known |= document.content_hashes()
        owners[url] = document.owners[0]

    new_by_url: dict[str, set[str]] = {}
    record_sets = []
    for observation in observations:
        if isinstance(observation, RecordSetObservation):
            record_sets.append(observation)
        elif isinstance(observation, PageObservation) and observation.chunks:
            owner = positions.get(owners.get(observation.url, ""), observation.source)
            if owner == observation.source and not observation.reread:
                digests = {digest for _, digest in observation.chunks}
                new_by_url.setdefault(observation.url, digests - known)
    admissible = (new for new in new_by_url.values() if len(new) <= largest)
    return _min_billed_records(record_sets, state, positions) + len(set().union(*admissible))


def _min_billed_records(
    record_sets: list[RecordSetObservation], state: State, positions: Mapping[str, int]
) -> int:
    """A record that another source has from the same URL is free, as all are when a source is renamed."""
    if not record_sets:
        return 0
    holders = defaultdict(set)
    for name, value in state.sources.items():
        for url in value.get("tables", ()):
            holders[url].add(positions.get(name))
    by_url: dict[str, int] = {}
    for each in record_sets:
        if holders[each.url] <= {each.source}:
            by_url[each.url] = max(by_url.get(each.url, 0), each.fresh - each.rereads)
    return sum(by_url.values())
