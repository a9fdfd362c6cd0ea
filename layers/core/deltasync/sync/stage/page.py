"""Checking one page against the state, in the cheapest way that settles it: lastmod, validators, bytes, chunks."""

from dataclasses import dataclass, replace
from functools import partial

from deltasync.errors import SourceError
from deltasync.extract import ReadOptions
from deltasync.fetch.port import Fetched, Fetcher, FetchRequest, Validators
from deltasync.fetch.render.renderer import Renderer
from deltasync.fetch.source_request import source_request
from deltasync.identity.sessions import clean_url
from deltasync.log.state import DocumentState, PageSeen
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Batch, Task
from deltasync.sync.observations import (
    CRAWLED,
    DISCOVERED,
    FailedTask,
    PageObservation,
    PageStatus,
    StagedTexts,
)
from deltasync.sync.page_options import former_options, options_for_page
from deltasync.sync.refetch import RefetchSchedule, is_due
from deltasync.sync.source_config import (
    is_of_earlier_rules,
    page_rules_fingerprint,
    request_fingerprint,
)
from deltasync.sync.stage import rendering
from deltasync.sync.stage.cut_off import vet_ending
from deltasync.sync.stage.extraction import ExtractedPage, extract_or_fail
from deltasync.sync.stage.fetch_notes import fetch_note
from deltasync.sync.stage.redirected import RedirectJudge, refuse_gate
from deltasync.sync.stage.reread import NewReading, is_reread, stored_passages
from deltasync.sync.stage.seen import body_hash, page_seen


@dataclass(slots=True)
class PageCheck:
    observation: PageObservation | FailedTask
    links: str | None = None  # one a line, for a crawl to go on with
    final_url: str | None = None
    texts: StagedTexts | None = None


class PageChecker:
    """Checks the pages of one batch, from many threads at once."""

    def __init__(
        self, leased: LeasedRun, batch: Batch, fetcher: Fetcher, renderer: Renderer | None = None
    ) -> None:
        self._leased = leased
        self._batch = batch
        self._fetcher = fetcher
        self._sources = leased.sources
        self._state = leased.state
        self._schedule = RefetchSchedule(leased, batch.refetched)
        self._renderer = renderer
        self._redirects = RedirectJudge(leased, batch, partial(self._extract, want_links=False))

    def check(self, task: Task) -> PageCheck:
        """Find out what a page is now. Raises OutOfTime and the store's errors; a page's own failure is an answer."""
        if self._lastmod_suffices(task):
            return PageCheck(_observation(task, task.url, "same"))
        try:
            if self._renderer and self._sources[task.source].render:
                return self._check_with_scripts(task, self._renderer)
            return self._judge(task, self._fetcher.get(self._fetch_request(task)))
        except SourceError as error:
            return self._failed(task, error)

    def _judge(self, task: Task, response: Fetched) -> PageCheck:
        response = replace(response, url=self._page_url(task, response.url))
        check = self._compare(task, response)
        self._redirects.refuse_diverted_start(task, response)
        check.final_url = response.final_url
        return check

    def _check_with_scripts(self, task: Task, renderer: Renderer) -> PageCheck:
        """Check a page of a source that has `render`. A rendered page has no validators, so gets no 304."""
        source = self._sources[task.source]
        request = self._fetch_request(task)
        shell = renderer.fetch_shell(request)
        if not rendering.renders_at_once(source, shell) or self._redirects.left_scope(task, shell):
            try:
                return self._judge(task, shell)
            except SourceError as error:
                if not rendering.renders_after(error, source, shell):
                    raise
        force = self._leased.settings.force
        vet_ending(shell, body_hash(shell), None, force)
        page = rendering.render(renderer, source, request, shell)
        try:
            check = self._judge(task, page)
        except SourceError as error:
            raise rendering.explained(error, page) from None
        assert isinstance(check.observation, PageObservation)
        old = self._state.document(check.observation.url)
        reading = rendering.RenderedReading(page, check.observation, check.texts, old)
        if reading.is_gone():
            return PageCheck(_observation(task, check.observation.url, "gone"))
        if not force:
            reading.refuse_if_incomplete()
        reading.remember()
        return check

    def _lastmod_suffices(self, task: Task) -> bool:
        """Tell whether the sitemap's lastmod may stand in for a fetch."""
        covered_ms = self._batch.covered_ms
        if task.hint is None or covered_ms is None:
            return False
        period_s = self._sources[task.source].recheck_secs
        if is_due(task.url, period_s, covered_ms, self._leased.run.accepted_ms):
            return False
        document = self._state.document(task.url)
        if document is None or document.hint != task.hint:
            return False
        return self._validated(task, task.url) is not None

    def _fetch_request(self, task: Task) -> FetchRequest:
        source = self._sources[task.source]

        def validators(url: str) -> Validators | None:
            seen = self._validated(task, self._page_url(task, url))
            return Validators(seen.get("etag"), seen.get("last_modified")) if seen else None

        return replace(
            source_request(source, task.url),
            validators=validators,
            robots=source.robots and task.kind in DISCOVERED,
        )

    def _page_url(self, task: Task, reached: str) -> str:
        """Return the URL under which a page is kept. A site's redirect can add a session id, as its links can."""
        if task.kind == "page" or reached == task.url:
            return reached
        return clean_url(reached, self._sources[task.source].drop_params)

    def _validated(self, task: Task, url: str) -> PageSeen | None:
        """Return what was last seen of a page, if its validators and lastmod may be believed in this run."""
        source = self._sources[task.source]
        seen = self._trusted(task, self._state.document(url))
        if seen is None or self._schedule.must_refetch(source, url):
            return None
        is_same_request = seen.get("request") == request_fingerprint(source)
        return seen if is_same_request else None

    def _trusted(self, task: Task, document: DocumentState | None) -> PageSeen | None:
        """Return what was last seen of a page, if that can stand in for reading it again."""
        if document is None:
            return None
        # If its twin differed, that may be only because a validator of this page is stale.
        if any(document.twins.values()):
            return None
        lacks_needed_links = task.kind in CRAWLED and "links" not in document.seen
        rules = page_rules_fingerprint(self._options(task, document))
        if lacks_needed_links or document.seen["reading"] != rules:
            return None
        return document.seen

    def _options(self, task: Task, document: DocumentState | None) -> ReadOptions:
        return options_for_page(self._leased, self._sources[task.source], document)

    def _compare(self, task: Task, response: Fetched) -> PageCheck:
        if self._redirects.left_scope(task, response):
            self._redirects.refuse_gate_outside(task, response)
            return PageCheck(_observation(task, response.url, "left"))
        if response.refreshed:
            self._redirects.refuse_refresh_to_nothing(response)
            if self._redirects.only_points_on(task, response):
                return PageCheck(_observation(task, response.url, "left"), response.final_url)
        if response.outcome == "gone":
            return PageCheck(_observation(task, response.url, "gone"))

        document = self._state.document(response.url)
        trusted = self._trusted(task, document)
        if response.outcome == "unchanged":
            if trusted is None:
                message = "the server answered 304 Not Modified to a request with no condition"
                raise SourceError(response.reason, message)
            return PageCheck(_observation(task, response.url, "same"), trusted.get("links"))

        body = body_hash(response)
        unclosed = vet_ending(response, body, document, self._leased.settings.force)
        check = self._compare_body(task, response, body, document)
        observation = check.observation
        assert isinstance(observation, PageObservation) and observation.seen
        request = request_fingerprint(self._sources[task.source])
        if request:
            observation.seen["request"] = request
        if unclosed:
            observation.seen["unclosed"] = True
        if response.may_be_cut:
            observation.hint = None  # or the lastmod would vouch for part of a page
        return check

    def _compare_body(
        self, task: Task, response: Fetched, body: str, document: DocumentState | None
    ) -> PageCheck:
        trusted = self._trusted(task, document)
        if trusted and trusted["body"] == body:
            observation = _observation(task, response.url, "same")
            links = trusted.get("links")
            observation.seen = page_seen(
                response, trusted["reading"], body, trusted.get("gate"), links
            )
            return PageCheck(observation, links)
        return self._read(task, response, body, document)

    def _read(
        self, task: Task, response: Fetched, body: str, old: DocumentState | None
    ) -> PageCheck:
        """Extract a page, and stage the chunks that the state lacks."""
        fetched_ms = self._leased.clock.now_ms()
        options = self._options(task, old)
        page = self._extract(response, options, want_links=task.kind in CRAWLED)
        refuse_gate(page.gate, response, old, has_text=bool(page.chunks))
        observation = _observation(task, response.url, "read")
        observation.seen = page_seen(
            response, page_rules_fingerprint(options), body, page.gate, page.links
        )

        known = old.places().keys() if old else set()
        if old and known == set(page.identities):
            return PageCheck(observation, page.links)
        fresh = {
            str(position): page.chunks[position]
            for position, identity in enumerate(page.identities)
            if identity not in known
        }
        observation.chunks = [list(identity) for identity in page.identities]
        observation.fresh = len(fresh)
        observation.fetch = fetch_note(response, fetched_ms)
        observation.likeness = page.likeness
        observation.template = page.template
        observation.chars = page.chars
        if old:
            reading = NewReading(
                seen=observation.seen,
                page=page,
                former_options=former_options(self._leased, old, options),
                only_rules_differ=is_of_earlier_rules(old.seen["reading"], options),
                former_chunks=lambda: stored_passages(self._state, old),
                extract_with=lambda former: self._extract(response, former, want_links=False),
                fetch_body_hash=lambda: body_hash(self._fetcher.get(self._fetch_request(task))),
            )
            observation.reread = is_reread(old, reading)
        return PageCheck(observation, page.links, texts=StagedTexts(title=page.title, chunks=fresh))

    def _extract(self, response: Fetched, options: ReadOptions, want_links: bool) -> ExtractedPage:
        return extract_or_fail(self._leased.env.readers, response, options, want_links)

    def _failed(self, task: Task, error: SourceError) -> PageCheck:
        document = self._state.document(task.url)
        # The links that a page had keep its children listed. Where they are unknown, no absence can be trusted.
        links = document.seen.get("links") if document else None
        may_have_links = error.transient or document is not None
        blind = task.kind == "start" or (links is None and may_have_links)

        never_readable = error.reason == "unsupported_type" and document is None
        if task.kind in DISCOVERED and (never_readable or error.reason == "robots_disallowed"):
            skipped = PageObservation(
                task.kind,
                task.source,
                task.url,
                task.url,
                "skipped",
                blind=blind,
                reason=error.reason,
            )
            return PageCheck(skipped, links)
        return PageCheck(task.failed(error, blind=blind), links)


def _observation(task: Task, url: str, status: PageStatus) -> PageObservation:
    return PageObservation(task.kind, task.source, task.url, url, status, hint=task.hint)
