"""The options that pages are read with. Their fingerprint, which covers the rules' version, is kept with each page."""

from typing import Any

from deltasync import extract
from deltasync.identity.ids import fingerprint
from deltasync.log.state import DocumentState
from deltasync.model.source import Source
from deltasync.sync.leased_run import LeasedRun


class Readings:
    def __init__(self, job: LeasedRun) -> None:
        self._job = job
        self._known: dict[extract.ReadOptions, str] = {}

    def of_source(self, source: Source) -> extract.ReadOptions:
        size = self._job.request.chunk_size_chars
        return extract.ReadOptions(source.select, source.drop, source.mask, source.links, size)

    def of_owner(self, name: str) -> extract.ReadOptions | None:
        """For a source that is left out of the request, the options that it last had."""
        if name in self._job.positions:
            return self.of_source(self._job.request.sources[self._job.positions[name]])
        known = self._job.state.source(name)
        options = (
            {key: tuple(v) if isinstance(v, list) else v for key, v in known.reading.items()}
            if known
            else None
        )
        return None if options is None else extract.ReadOptions(**options)  # type: ignore[arg-type]

    def for_page(self, source: Source, document: DocumentState | None) -> extract.ReadOptions:
        """A page that belongs to a source outside the request is read that source's way, or the two would flap."""
        absent_owner = (
            document
            and document.owners[0] not in self._job.positions
            and self.of_owner(document.owners[0])
        )
        return absent_owner or self.of_source(source)

    def digest(self, options: extract.ReadOptions) -> str:
        if options not in self._known:
            self._known[options] = fingerprint([extract.RULES_VERSION, self.stored(options)])[:16]
        return self._known[options]

    @staticmethod
    def stored(options: extract.ReadOptions) -> dict[str, Any]:
        default = extract.ReadOptions()
        chosen = {
            key: value for key, value in vars(options).items() if value != getattr(default, key)
        }
        return {
            key: list(value) if isinstance(value, tuple) else value for key, value in chosen.items()
        }
