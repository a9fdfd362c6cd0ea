"""What agents have spent of the operator's cap. It is stored, so it outlasts a server and binds several at once."""

from contextlib import suppress
from decimal import Decimal

from deltasync.errors import ConditionFailed, StoreUnavailable
from deltasync.storage.ports import Store, Write, scan

_TOTAL = "total"
_OPEN = "open#"
_REQUEST = "request#"
_MAX_RACES = 20


class Spending:
    """The account of one stream. A run's whole ceiling counts as spent until its cost is known."""

    def __init__(self, store: Store, account: str) -> None:
        self._store = store
        self._partition = f"#mcp#{account}"

    def left_usd(self, cap_usd: Decimal) -> Decimal:
        return max(cap_usd - Decimal(self._total() or 0), Decimal(0))

    def reserve(self, ceiling_usd: Decimal, cap_usd: Decimal) -> bool:
        """Count a ceiling as spent. Returns False, and counts nothing, if that would pass the cap."""
        return self._add(ceiling_usd, cap_usd=cap_usd if ceiling_usd else None)

    def cancel(self, ceiling_usd: Decimal) -> None:
        """Give back a ceiling under which no run started."""
        self._add(-ceiling_usd)

    def open_run(self, run_id: str, ceiling_usd: Decimal, request_hash: str | None) -> None:
        """Note the run that a ceiling was reserved for. With `request_hash`, `run_of` finds it again."""
        writes = [Write(_OPEN + run_id, {"ceiling_usd": f"{ceiling_usd:f}"})]
        if request_hash:
            writes.append(Write(_REQUEST + request_hash, {"run_id": run_id}))
        self._store.log.transact(self._partition, writes)

    def open_runs(self) -> dict[str, Decimal]:
        """Return the ceiling of each run whose cost is not known yet."""
        items = scan(self._store, self._partition, _OPEN)
        return {key.removeprefix(_OPEN): Decimal(item["ceiling_usd"]) for key, item in items}

    def close_run(self, run_id: str, cost_usd: Decimal) -> None:
        """Give back the part of its ceiling that a run did not spend, unless another server has."""
        item = self._store.log.get(self._partition, _OPEN + run_id)
        if item:
            unspent_usd = Decimal(item["ceiling_usd"]) - cost_usd
            self._add(-unspent_usd, also=Write(_OPEN + run_id, require=item, delete=True))

    def run_of(self, request_hash: str) -> str | None:
        item = self._store.log.get(self._partition, _REQUEST + request_hash)
        return item["run_id"] if item else None

    def _total(self) -> str | None:
        item = self._store.log.get(self._partition, _TOTAL)
        return item["spent_usd"] if item else None

    def _add(
        self, amount_usd: Decimal, cap_usd: Decimal | None = None, also: Write | None = None
    ) -> bool:
        """Add to the total. Returns False if it would pass the cap, or if `also` is not allowed."""
        log = self._store.log
        for _ in range(_MAX_RACES):
            total = self._total()
            spent_usd = Decimal(total or 0) + amount_usd
            if cap_usd is not None and spent_usd > cap_usd:
                return False
            if also and not also.allows(log.get(self._partition, also.key)):
                return False
            add = Write(_TOTAL, {"spent_usd": f"{spent_usd.normalize():f}"}, {"spent_usd": total})
            with suppress(ConditionFailed):
                log.transact(self._partition, [add, also] if also else [add])
                return True
        raise StoreUnavailable("other servers keep changing what is spent: try again")
