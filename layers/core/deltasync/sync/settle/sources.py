"""Loading a run's batch results, and sorting the observations by source."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from deltasync.errors import SourceError
from deltasync.log.state import DocumentState, SourceState, State, document_from
from deltasync.model.credentials import credentials_in_query
from deltasync.model.result import Notice
from deltasync.model.source import Source
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import BatchResult, Plan, Site
from deltasync.sync.observations import (
    MESSAGE_CHARS,
    FailedTask,
    Observation,
    PageObservation,
    RecordSetObservation,
    failure_of,
)


@dataclass(frozen=True, slots=True)
class CheckedSource:
    """One source of the request, with what the state knew of it and what the run observed."""

    position: int
    source: Source
    known: SourceState | None
    site: Site | None  # None unless its pages are discovered
    finished: bool  # none of its tasks was left undone
    pages: list[PageObservation]
    records: RecordSetObservation | None
    failures: list[FailedTask]
    notices: list[Notice]
    duplicates: int = 0  # how many of the pages that it read only repeat another
    trap: str | None = None  # what to say of a crawl that kept finding the same text

    @property
    def name(self) -> str:
        return self.source.label

    @property
    def dropped_discover(self) -> bool:
        """Tell whether the state has this source as a site, and the request does not."""
        return bool(self.known and self.known.method) and not self.source.lists_pages

    @property
    def sends_plain_requests(self) -> bool:
        if self.source.is_local:
            return False  # A 404 under its `baseUrl` says nothing of its files.
        return self.source.sends_plain_requests

    @property
    def observed_anything(self) -> bool:
        return bool(self.pages or self.records or self.failures)

    @property
    def pages_found(self) -> int:
        """How many pages a site has: not its broken links, skipped files, redirects or duplicates."""
        read = {page.url for page in self.pages if page.status in ("read", "same")}
        answered = {page.requested for page in self.pages}
        unanswered = set(self.site.seen if self.site else ()) - answered
        return len(read | unanswered) - self.duplicates


@dataclass(frozen=True)
class KnownPages:
    """The pages that the run's sources had before it."""

    by_url: dict[str, DocumentState]
    by_alias: dict[str, list[str]]

    def redirected_from(self, url: str) -> list[str]:
        """Return the URLs of the pages to which `url` has redirected permanently."""
        return self.by_alias.get(url, [])


@dataclass(frozen=True)
class RunSources:
    """The sources that a run checked. Iterating gives them in the order of the request."""

    by_position: dict[int, CheckedSource]
    by_name: dict[str, CheckedSource]
    known_pages: KnownPages
    plain_requesters: frozenset[str]  # the names of those that send no headers or params
    packs: list[str]  # `PageObservation.pack` is an index into these

    def __iter__(self) -> Iterator[CheckedSource]:
        return iter(self.by_position.values())


def load_sources(leased: LeasedRun, plan: Plan) -> RunSources:
    """Gather what all batches observed. A source that `asOf` rules out is left out."""
    state = leased.state
    state.sources.preload(leased.positions)
    outdated = set(plan.outdated)
    known = {
        name: state.source(name)
        for name, position in leased.positions.items()
        if position not in outdated
    }
    known_pages = _known_pages(state, known)
    results = [leased.staged.result(name) for name in plan.results]
    observations, packs = _observations_and_packs(results)
    notices = _notices(leased, results)
    unfinished = {task.source for task in plan.pending}

    by_name = {}
    for name, known_source in known.items():
        position = leased.positions[name]
        vetted = [
            _vetted(each, state, known_source, known_pages) for each in observations[position]
        ]
        pages = [each for each in vetted if isinstance(each, PageObservation)]
        record_sets = [each for each in vetted if isinstance(each, RecordSetObservation)]
        by_name[name] = CheckedSource(
            position=position,
            source=leased.sources[position],
            known=known_source,
            site=plan.sites.get(str(position)),
            finished=position not in unfinished,
            pages=pages,
            records=record_sets[0] if record_sets else None,
            failures=[each for each in vetted if isinstance(each, FailedTask)],
            notices=[
                *_setup_notices(leased.sources[position], known_source),
                *notices[position],
                *_failed_request_notices(name, pages),
            ],
        )
    by_position = {source.position: source for source in by_name.values()}
    plain_requesters = _plain_requesters(state, by_name)
    return RunSources(by_position, by_name, known_pages, plain_requesters, packs)


def _plain_requesters(state: State, checked: dict[str, CheckedSource]) -> frozenset[str]:
    """Name the sources that add nothing to a URL: those of the run, and the other owners of pages found gone."""
    names = {name for name, source in checked.items() if source.sends_plain_requests}
    gone_urls: set[str] = set()
    for source in checked.values():
        for page in source.pages:
            if page.status == "gone" or page.requested != page.url:
                gone_urls.update((page.requested, page.url))
    for document in filter(None, map(state.document, sorted(gone_urls))):
        for name in document.owners:
            other = None if name in checked else state.source(name)
            if other and other.plain_requests:
                names.add(name)
    return frozenset(names)


def _observations_and_packs(
    results: list[BatchResult],
) -> tuple[defaultdict[int, list[Observation]], list[str]]:
    """Return the observations by source position, and the packs of all batches in one list."""
    observations = defaultdict(list)
    packs: list[str] = []
    for result in results:
        for observation in result.observations:
            if isinstance(observation, PageObservation):
                observation.pack += len(packs)
            observations[observation.source].append(observation)
        packs += result.packs
    return observations, packs


def _notices(leased: LeasedRun, results: list[BatchResult]) -> defaultdict[int, list[Notice]]:
    """Return the batches' notices by source position."""
    notices = defaultdict(list)
    for result in results:
        for staged in result.notices:
            name = leased.sources[staged.source].label
            message = staged.message[:MESSAGE_CHARS]
            notices[staged.source].append(Notice(source=name, kind=staged.kind, message=message))
    return notices


def _setup_notices(source: Source, known: SourceState | None) -> list[Notice]:
    """Point out a credential in the URL of a source that is new, or new to this URL."""
    if "?" not in source.url or (known and known.url == source.url):
        return []
    name = next(iter(credentials_in_query(source.url)), None)
    if name is None:
        return []
    message = (
        "the URL is stored, and shown in every row: "
        f"if `{name}` is a credential, write {name}=${{secret:NAME}} and revoke this one"
    )
    return [Notice(source=source.label, kind="credential_in_url", message=message[:MESSAGE_CHARS])]


def _failed_request_notices(source_name: str, pages: list[PageObservation]) -> list[Notice]:
    """Say which requests a source's new or changed pages were rendered without."""
    labels: set[str] = set()
    for page in pages:
        if page.chunks is not None and page.seen and "rendered" in page.seen:
            labels.update(page.seen["rendered"]["failed"])
    if not labels:
        return []
    count = f"{len(labels):,} failed request(s)"
    message = f"pages were rendered without {count}, such as {min(labels)}"
    return [Notice(source=source_name, kind="failed_requests", message=message)]


def _known_pages(state: State, known: dict[str, SourceState | None]) -> KnownPages:
    sources = [source for source in known.values() if source]
    by_url = {}
    if any(source.documents > 1 for source in sources):
        for url, value in state.documents.items():
            if any(owner in known for owner in value["owners"]):
                by_url[url] = document_from(value)
    else:  # Each names its one page, which saves a scan of all that the stream has.
        for url in sorted({source.sole for source in sources if source.sole}):
            document = state.document(url)
            if document:
                by_url[url] = document

    by_alias = defaultdict(list)
    for url, document in by_url.items():
        for alias in document.aliases:
            by_alias[alias].append(url)
    return KnownPages(by_url, dict(by_alias))


def _vetted(
    observation: Observation, state: State, known: SourceState | None, pages: KnownPages
) -> Observation:
    """Turn an answer into a failure if the state, which a batch knows only in part, shows it to be one."""
    if not isinstance(observation, PageObservation):
        return observation
    error = _never_there(observation, state, known) or _new_sign_in_form(observation, pages)
    if error is None:
        return observation
    return FailedTask(
        kind=observation.kind,
        source=observation.source,
        requested=observation.requested,
        url=observation.url,
        error=failure_of(error),
    )


def _never_there(
    observation: PageObservation, state: State, known: SourceState | None
) -> SourceError | None:
    """A 404 is evidence for a page that was there. For one that never was, it is most likely a typing error."""
    own_url_is_gone = observation.status == "gone" and observation.kind in ("page", "start")
    if not own_url_is_gone or (known and known.found):
        return None
    if state.document(observation.url) or state.document(observation.requested):
        return None
    return SourceError("http_404", "the server says that there is no such page: check the URL")


def _new_sign_in_form(observation: PageObservation, pages: KnownPages) -> SourceError | None:
    """A batch cannot tell that the URL of a sign-in form used to redirect to a known page."""
    gate = observation.seen.get("gate") if observation.seen else None
    if gate is None:
        return None
    for url in pages.redirected_from(observation.requested):
        if pages.by_url[url].seen.get("gate") != gate:
            message = "a sign-in form stands in place of the page: send credentials in `headers`"
            return SourceError(gate, message)
    return None
