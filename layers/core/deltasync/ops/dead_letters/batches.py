"""Joining dead letters into few runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from deltasync.identity.ids import fingerprint
from deltasync.model.dead_letters import FiledLetter
from deltasync.model.request import Request

Work = tuple[FiledLetter, Request]

# Keeps the joined request within a call of Lambda, and its bookkeeping within a call of the API.
LETTERS_PER_BATCH = 500


@dataclass(frozen=True)
class ReplayBatch:
    letters: list[FiledLetter]
    request: Request

    def within(self, ceiling_usd: Decimal) -> Request | None:
        """The request to start, or None if the ceiling cannot pay for a run.

        Its key is the same for the same try at the same letters, so a start that is repeated makes one run.
        """
        request = self.request
        if request.op == "sync":
            if ceiling_usd < request.base_cost_usd:
                return None
            request = request.model_copy(
                update={"max_cost_usd": min(ceiling_usd, request.max_cost_usd or Decimal(0))}
            )
        attempt = [(letter.id, letter.run_id, letter.tries) for letter in self.letters]
        return request.model_copy(
            update={"idempotency_key": f"replay:{fingerprint([attempt, request.as_given()])}"}
        )


def batches(work: Iterable[Work]) -> list[ReplayBatch]:
    """Whole runs come first, since each may resolve letters of single URLs. Then the least tried."""
    groups: dict[str, list[Work]] = {}
    for letter, request in sorted(work, key=lambda pair: (pair[0].kind != "run", pair[0].tries)):
        groups.setdefault(_likeness(letter, request), []).append((letter, request))
    parts = (
        group[n : n + LETTERS_PER_BATCH]
        for group in groups.values()
        for n in range(0, len(group), LETTERS_PER_BATCH)
    )
    return [
        ReplayBatch([letter for letter, _ in part], _joined([asked for _, asked in part]))
        for part in parts
    ]


def _likeness(letter: FiledLetter, request: Request) -> str:
    """A run's letter is resolved only by the very same work, and `only` goes with exactly one source."""
    if letter.kind == "run":
        return letter.id
    apart = {"asOf", "maxCostUsd", "only" if request.only else "sources"}
    return fingerprint(
        {name: value for name, value in request.as_given().items() if name not in apart}
    )


def _joined(requests: Sequence[Request]) -> Request:
    """The latest `asOf` can stand for all, since the caller has found that none of these requests is outdated."""
    if len(requests) == 1:
        return requests[0]
    joined = {
        "sources": tuple(
            {source.label: source for request in requests for source in request.sources}.values()
        ),
        "only": tuple(sorted({url for request in requests for url in request.only})),
        "as_of": max((request.as_of for request in requests if request.as_of), default=None),
        "max_cost_usd": max(request.max_cost_usd or Decimal(0) for request in requests),
    }
    return requests[0].model_copy(update=joined)
