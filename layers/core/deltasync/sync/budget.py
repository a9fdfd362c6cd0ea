"""The ceiling, as a number of chunks."""

import sys
from collections.abc import Iterable
from decimal import Context, Decimal
from fractions import Fraction

from deltasync.log.state import State
from deltasync.model.request import Request
from deltasync.sync.messages import Observation

_EXACT = Context(prec=60)
_LIST_PRICES = (
    Request.model_fields["base_cost_usd"].default,
    Request.model_fields["cost_per_chunk_usd"].default,
)


class Budget:
    """`allowance` is how many new and changed chunks fit; -1 if not even the base cost does."""

    def __init__(self, request: Request, cap_usd: Decimal | None) -> None:
        billed = request.op == "sync"
        self._prices = (
            (request.base_cost_usd, request.cost_per_chunk_usd)
            if billed
            else (Decimal(0), Decimal(0))
        )
        self._ceiling_usd, self._cap_usd = request.max_cost_usd or Decimal(0), cap_usd
        self._asked = self.allowance = _fitting(self._ceiling_usd, *self._prices)
        if billed and cap_usd is not None:
            # Also at the list prices, or a caller could dodge the cap by naming prices of zero.
            self.allowance = min(
                self._asked, _fitting(cap_usd, *self._prices), _fitting(cap_usd, *_LIST_PRICES)
            )

    def cost_usd(self, chunks: int) -> Decimal:
        return _EXACT.fma(self._prices[1], chunks, self._prices[0])

    def shortfall(self, chunks: int) -> str:
        need = f"at least {chunks:,} new and changed chunks need ${self.cost_usd(chunks):f}"
        if self.allowance < self._asked:
            return f"{need}, and the operator caps a run at ${self._cap_usd:f} ({max(0, self.allowance):,} chunks)"
        return f"{need}, and maxCostUsd is ${self._ceiling_usd:f}"


def min_billed_chunks(observations: Iterable[Observation], state: State, largest: int) -> int:
    """A lower bound on the chunks billed, whatever later pages bring: text that the state has could still be a move.

    Documents with more than `largest` such chunks are left out.
    """
    old = {
        chunk[1] for _, document in state.documents.items() for chunk in document.get("chunks", ())
    }
    by_url: dict[str, set[str]] = {}
    records = 0
    for observation in observations:
        if observation.kind == "records":
            records += observation.fresh
        elif observation.chunks:
            by_url.setdefault(
                observation.url, {digest for _, digest in observation.chunks if digest not in old}
            )
    return records + len(set().union(*(new for new in by_url.values() if len(new) <= largest)))


def _fitting(ceiling_usd: Decimal, base_usd: Decimal, each_usd: Decimal) -> int:
    if ceiling_usd < base_usd:
        return -1
    return (
        (Fraction(ceiling_usd) - Fraction(base_usd)) // Fraction(each_usd)
        if each_usd
        else sys.maxsize
    )
