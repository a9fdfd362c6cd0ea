"""Two record sources with one URL can hold the very same chunk. It arrives with the first, and leaves with the last."""

from deltasync.sync.settle.records import Candidate, RecordSet


class Sharing:
    def __init__(self, sets: list[RecordSet]) -> None:
        self._after = {  # by URL and source: the hashes that this run gives to its paths
            (one.url, one.account.name): {change.path: change.digest for change in one.changes()}
            for one in sets
            if one.holdings
        }
        self._places: dict[tuple[str, str, str | None], str] = {}
        self._left: set[str] = set()

    def place_of(self, one: RecordSet, change: Candidate) -> str | None:
        """Where this chunk has arrived already, before this run or in it."""
        return one.place_before(change) or self._places.get((one.url, change.path, change.digest))

    def arrived(self, url: str, change: Candidate, place: str) -> None:
        self._places[url, change.path, change.digest] = place

    def may_leave(self, one: RecordSet, path: str, digest: str, place: str) -> bool:
        """True once, if no source has this chunk after the run."""
        for name, table in one.holdings.items():
            if (
                self._after.get((one.url, name), {}).get(
                    path, table.get(path, "").partition(" ")[0]
                )
                == digest
            ):
                return False
        first = place not in self._left
        self._left.add(place)
        return first
