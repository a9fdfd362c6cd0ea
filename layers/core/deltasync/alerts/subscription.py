"""What the store keeps for one target and filter: a cursor, and the troubles that were reported.

It is saved only after a delivery, so a crash may repeat an alert and never loses one.
"""

import hashlib
import os
from collections.abc import Set
from typing import NamedTuple

from deltasync.alerts.filters import AlertFilter
from deltasync.alerts.trouble import TroubleKey
from deltasync.identity.ids import fingerprint
from deltasync.storage.ports import MAX_WRITES, Store, Write, scan

ALERTS = "#alerts"
SCRYPT_COST = 2**14  # part of the stored keys


class AlertPosition(NamedTuple):
    cursor: int
    reports: int  # of trouble; the count tells a second outage from a repeated report of the first


class Subscription:
    def __init__(self, store: Store, stream: str, address: str, wanted: AlertFilter) -> None:
        self._store = store
        # A slow hash, since an address may hold a password that could be guessed.
        salt = f"{stream} {wanted.fingerprint}".encode()
        hashed = hashlib.scrypt(os.fsencode(address), salt=salt, n=SCRYPT_COST, r=8, p=1, dklen=16)
        self.id = hashed.hex()
        self._key = f"{stream}#{self.id}"

    def position(self) -> AlertPosition | None:
        item = self._store.log.get(ALERTS, self._key)
        return AlertPosition(item["cursor"], item.get("reports", 0)) if item else None

    def move(self, cursor: int, *, was: int | None) -> None:
        """Saves a cursor. Raises ConditionFailed if another process has moved it since it was read."""
        self._store.log.transact(ALERTS, [Write(self._key, {"cursor": cursor}, {"cursor": was})])

    def reported(self) -> frozenset[TroubleKey]:
        items = scan(self._store, ALERTS, f"{self._key}#")
        return frozenset(TroubleKey(item["state"], item["subject"]) for _, item in items)

    def save_report(self, began: Set[TroubleKey], ended: Set[TroubleKey], reports: int) -> None:
        """Saves the troubles, each as an item of its own, since a stream may have any number."""
        writes = [Write(self._key, {"reports": reports})]
        writes += [Write(self._trouble_key(key), key._asdict()) for key in began]
        writes += [Write(self._trouble_key(key), delete=True) for key in ended]
        for start in range(0, len(writes), MAX_WRITES):
            self._store.log.transact(ALERTS, writes[start : start + MAX_WRITES])

    def _trouble_key(self, key: TroubleKey) -> str:
        return f"{self._key}#{fingerprint(list(key))[:24]}"
