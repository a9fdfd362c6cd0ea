"""What a run's observations say of each page: who lists it, what it holds, and who found it gone."""

from dataclasses import dataclass, field

from deltasync.log.state import DocumentState, State
from deltasync.sync.observations import PageObservation
from deltasync.sync.settle.sources import CheckedSource, RunSources


@dataclass(slots=True)
class ObservedPage:
    """One URL. Sources are named by their position in the request."""

    url: str
    old: DocumentState | None
    observations: list[PageObservation] = field(default_factory=list)  # that read or confirm it
    listed_by: set[int] = field(default_factory=set)
    gone_for: set[int] = field(default_factory=set)  # they met a 404, 410 or permanent redirect
    is_duplicate: bool = False  # another URL stands for it, so it goes
    twins: dict[str, bool] = field(default_factory=dict)  # as `DocumentState.twins` is to be

    @property
    def old_owners(self) -> list[str]:
        return self.old.owners if self.old else []

    @property
    def old_chunks(self) -> list[list[str]]:
        return self.old.chunks if self.old else []

    @property
    def old_content(self) -> frozenset[tuple[str, str]]:
        return frozenset((path, digest) for path, digest, _ in self.old_chunks)

    @property
    def content(self) -> frozenset[tuple[str, str]]:
        """The section path and content hash of each chunk: as it was read, or else as the state has it."""
        if not self.observations:
            return self.old_content
        return frozenset(self.observations[0].chunks_after(self.old))


ObservedPages = dict[str, ObservedPage]  # by URL


def observe_pages(state: State, sources: RunSources) -> ObservedPages:
    """Return every page that the run saw, or that one of its sources had."""
    collector = _PageCollector(state, sources)
    for source in sources:
        for observation in source.pages:
            if observation.status == "skipped":
                collector.add_unread(source, observation.requested)
            else:
                collector.add_answer(observation)
        for failure in source.failures:
            if failure.kind not in ("listing", "records"):
                collector.add_unread(source, failure.requested)
    return {url: page for url, page in collector.pages.items() if page.old or page.observations}


class _PageCollector:
    def __init__(self, state: State, sources: RunSources) -> None:
        self._state = state
        self._known = sources.known_pages
        self.pages = {url: ObservedPage(url, old) for url, old in self._known.by_url.items()}

    def add_answer(self, observation: PageObservation) -> None:
        requested = self._page(observation.requested)
        reached = self._page(observation.url)
        if requested is not reached:
            requested.gone_for.add(observation.source)
        if observation.status == "gone":
            reached.gone_for.add(observation.source)
        elif observation.status != "left":
            reached.listed_by.add(observation.source)
            reached.observations.append(observation)

    def add_unread(self, source: CheckedSource, url: str) -> None:
        """A URL that could not be read is still listed, and so is the page that it used to redirect to."""
        for listed_url in (url, *self._known.redirected_from(url)):
            page = self._page(listed_url)
            if source.name in page.old_owners:
                page.listed_by.add(source.position)

    def _page(self, url: str) -> ObservedPage:
        if url not in self.pages:
            self.pages[url] = ObservedPage(url, self._state.document(url))
        return self.pages[url]
