"""Checking one page against the state."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from deltasync import extract
from deltasync.discover.scope import Scope, refuse_diversion
from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched, Fetcher, FetchRequest, Validators
from deltasync.identity.ids import content_hash, identify
from deltasync.identity.urls import origin_of
from deltasync.log.state import DocumentState
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Batch, Observation, Task
from deltasync.sync.readings import Readings

_CRAWLED = ("start", "link")
_GATES = {"sign_in": "a sign-in form", "bot_challenge": "a challenge for bots"}


@dataclass(slots=True)
class Checked:
    observation: Observation
    links: str | None = None  # one a line, for a crawl to go on with
    final_url: str | None = None
    texts: dict[str, Any] | None = (
        None  # the title, and by position each chunk that the state lacks
    )


class _Page(NamedTuple):
    """A page as it comes back from another core: all the work done, and in plain values, which pickle fastest."""

    title: str
    gate: str | None
    links: str | None
    chunks: list[tuple[Any, ...]]
    identities: list[tuple[str, str]]
    likeness: str


class PageChecker:
    def __init__(self, job: LeasedRun, batch: Batch, fetcher: Fetcher) -> None:
        self._job, self._batch, self._fetcher = job, batch, fetcher
        self._sources, self._state, self._readings = job.request.sources, job.state, Readings(job)
        self._scopes = {
            int(key): Scope(self._sources[int(key)], root) for key, root in batch.roots.items()
        }

    def check(self, task: Task) -> Checked:
        """Raises OutOfTime, and the store's errors. What is wrong with the page is in the observation."""
        if self._hint_stands(task):
            return Checked(
                Observation(task.kind, task.source, task.url, task.url, "same", hint=task.hint)
            )
        try:
            return self._compare(task, self._fetcher.get(self._ask(task)))
        except SourceError as error:
            return self._failed(task, error)

    def _ask(self, task: Task) -> FetchRequest:
        source = self._sources[task.source]

        def validators(url: str) -> Validators | None:
            seen = self._trusted(task, self._state.document(url))
            return Validators(seen.get("etag"), seen.get("last_modified")) if seen else None

        robots = source.robots and task.kind in ("listed", "link")
        return FetchRequest(
            task.url, source.headers, source.params, origin_of(source.url), validators, robots
        )

    def _trusted(self, task: Task, document: DocumentState | None) -> dict[str, Any] | None:
        """What was seen of a page, if that can stand in for reading it again: same rules, and its links if needed."""
        if document is None or (task.kind in _CRAWLED and "links" not in document.seen):
            return None
        options = self._readings.for_page(self._sources[task.source], document)
        return document.seen if document.seen["reading"] == self._readings.digest(options) else None

    def _hint_stands(self, task: Task) -> bool:
        """Each page has its own moment in every `recheckSecs`, and is fetched by the first run after that moment.

        So rechecks are spread evenly, and no time needs to be stored for each page.
        """
        period_ms, covered_ms = (
            self._sources[task.source].recheck_secs * 1000,
            self._batch.covered_ms,
        )
        if task.hint is None or covered_ms is None or not period_ms or self._job.request.force:
            return False
        document, phase_ms = (
            self._state.document(task.url),
            zlib.crc32(task.url.encode()) * period_ms >> 32,
        )
        due = (self._job.run.accepted_ms + phase_ms) // period_ms != (
            covered_ms + phase_ms
        ) // period_ms
        return (
            not due
            and document is not None
            and document.hint == task.hint
            and bool(self._trusted(task, document))
        )

    def _compare(self, task: Task, response: Fetched) -> Checked:
        observation = Observation(
            task.kind, task.source, task.url, response.url, "same", hint=task.hint
        )
        checked = Checked(observation, final_url=response.final_url)
        scope = self._scopes.get(task.source)
        if (
            response.url != task.url
            and task.kind == "link"
            and scope
            and not scope.allows(response.url)
        ):
            self._refuse_gate_outside(task, response)
            observation.status = "left"
        elif response.outcome == "gone":
            observation.status = "gone"
        else:
            self._compare_content(task, response, checked)
        if task.kind == "start" and response.redirected:
            from deltasync.sync.stage.listing import last_found

            if last_found(self._job, self._sources[task.source]).at_home:
                refuse_diversion(response)
        return checked

    def _refuse_gate_outside(self, task: Task, response: Fetched) -> None:
        """A known page that leads to a sign-in form has not left, however permanent the redirect claims to be."""
        if response.body and self._state.document(task.url):
            gate = None
            with suppress(SourceError):
                gate = _extract(response, extract.ReadOptions(), False).gate
            _refuse_gate(gate, response, None)

    def _compare_content(self, task: Task, response: Fetched, checked: Checked) -> None:
        document = self._state.document(response.url)
        trusted = self._trusted(task, document)
        if response.outcome == "unchanged":
            if trusted is None:
                raise SourceError(
                    "http_304",
                    "the server answered 304 Not Modified to a request with no condition",
                )
            checked.links = trusted.get("links")
            return
        body = sha256(
            f"{response.content_type}\0{response.final_url}\0".encode() + response.body
        ).hexdigest()[:24]
        seen = (
            trusted
            if trusted and trusted["body"] == body
            else self._read(task, response, document, checked)
        )
        seen = seen | {"body": body} | response.validators._asdict()
        checked.observation.seen = {key: value for key, value in seen.items() if value is not None}
        checked.links = seen.get("links")

    def _read(
        self, task: Task, response: Fetched, old: DocumentState | None, checked: Checked
    ) -> dict[str, Any]:
        options, crawled = (
            self._readings.for_page(self._sources[task.source], old),
            task.kind in _CRAWLED,
        )
        readers, arguments = self._job.env.readers, (response, options, crawled)
        page = readers.submit(_extract, *arguments).result() if readers else _extract(*arguments)
        _refuse_gate(page.gate, response, old)
        had = {(path, digest) for path, digest, _ in old.chunks} if old else set()
        observation, identities = checked.observation, page.identities
        observation.status = "read"
        if old is None or had != set(identities):
            fresh = {
                str(n): page.chunks[n]
                for n, identity in enumerate(identities)
                if identity not in had
            }
            checked.texts = {"title": page.title, "chunks": fresh}
            observation.chunks, observation.fresh = list(map(list, identities)), len(fresh)
            observation.likeness = page.likeness
        return {"reading": self._readings.digest(options), "gate": page.gate, "links": page.links}

    def _failed(self, task: Task, error: SourceError) -> Checked:
        observation, document = Observation.failed(task, error), self._state.document(task.url)
        not_for_us = error.reason == "robots_disallowed" or (
            error.reason == "unsupported_type" and document is None
        )
        if not_for_us and task.kind in ("listed", "link"):
            observation.status, observation.error = "skipped", None
        links = document.seen.get("links") if document else None
        # The links that a page had keep its children listed. Where they are unknown, no absence can be trusted.
        observation.blind = task.kind == "start" or (
            links is None and (error.transient or document is not None)
        )
        return Checked(observation, links)


def _extract(response: Fetched, options: extract.ReadOptions, want_links: bool) -> _Page:
    page = extract.read_document(
        response.body,
        url=response.final_url,
        content_type=response.content_type,
        options=options,
        want_links=want_links,
    )
    identities = identify((chunk.headings, chunk.text) for chunk in page.chunks)
    links = "\n".join(page.links) if want_links else None
    return _Page(
        page.title,
        page.gate,
        links,
        list(map(tuple, page.chunks)),
        identities,
        _likeness(page, response.url),
    )


def _refuse_gate(gate: str | None, response: Fetched, old: DocumentState | None) -> None:
    """A sign-in page is content only for whoever asks for it by its own URL, and has never had anything else there."""
    own_page = (
        gate == "sign_in"
        and not response.redirected
        and (old is None or old.seen.get("gate") == gate)
    )
    if gate and not own_page:
        raise SourceError(
            gate, f"{_GATES[gate]} stands in place of the page: send credentials in `headers`"
        )


def _likeness(page: extract.Document, url: str) -> str:
    """Equal for pages that say the same, apart from echoing their own address as an error page may."""
    path = url.removeprefix(origin_of(url))
    text = "\0".join(chunk.text for chunk in page.chunks)
    return content_hash(text.replace(path, "") if len(path) > 1 else text)[:24]
