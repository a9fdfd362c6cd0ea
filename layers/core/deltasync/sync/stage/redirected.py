"""Judging a page that leads elsewhere: has it moved, has it left its source, or is its site in trouble?"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from deltasync.discover.scope import Scope, refuse_diversion
from deltasync.errors import SourceError
from deltasync.extract import ReadOptions
from deltasync.fetch.port import Fetched
from deltasync.identity.routes import without_route
from deltasync.log.state import DocumentState
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Batch, Task
from deltasync.sync.page_options import options_for_page
from deltasync.sync.stage.extraction import ExtractedPage

_GATES = {"sign_in": "a sign-in form", "bot_challenge": "a challenge for bots"}


class RedirectJudge:
    """Judges the redirects and refreshes that the pages of one batch meet."""

    def __init__(
        self,
        leased: LeasedRun,
        batch: Batch,
        extract: Callable[[Fetched, ReadOptions], ExtractedPage],
    ) -> None:
        self._leased = leased
        self._state = leased.state
        self._extract = extract
        self._scopes = {
            int(position): Scope(leased.sources[int(position)], root)
            for position, root in batch.roots.items()
        }

    def left_scope(self, task: Task, response: Fetched) -> bool:
        """Tell whether a link leads, permanently, out of its source."""
        scope = self._scopes.get(task.source)
        if scope is None or task.kind != "link" or response.url == task.url:
            return False
        return not scope.allows(response.url)

    def refuse_refresh_to_nothing(self, response: Fetched) -> None:
        """Raise SourceError if a known page refreshes to a 404, which is how some sites show an error."""
        is_known = self._state.document(response.url) is not None
        if response.outcome == "gone" and is_known and not self._leased.settings.force:
            problem = f"it now refreshes to {response.final_url}, where {response.summary}"
            fix = "if the page is gone, sync with `force`"
            raise SourceError("bad_redirect", f"{problem}: {fix}", transient=True)

    def only_points_on(self, task: Task, response: Fetched) -> bool:
        """Tell whether a crawl should take a refresh for a link, so that it has the target under one URL only.

        A known page must have moved there. Otherwise the target counts as its new text, which the guards judge.
        """
        if task.kind != "link" or response.outcome != "content":
            return False
        document = self._state.document(response.url)
        if document is None or not document.chunks:
            return True
        options = options_for_page(self._leased, self._leased.sources[task.source], document)
        target = self._extract(response, options)
        had = document.content_hashes()
        moved = had.intersection(digest for _, digest in target.identities)
        return len(moved) * 2 >= len(had)

    def refuse_gate_outside(self, task: Task, response: Fetched) -> None:
        """Raise SourceError if a known page leads to a sign-in form, however permanent the redirect claims to be."""
        if response.body and self._state.document(task.url):
            gate = None
            with suppress(SourceError):
                gate = self._extract(response, ReadOptions()).gate
            refuse_gate(gate, response, None)

    def refuse_diverted_start(self, task: Task, response: Fetched) -> None:
        """Raise SourceError if a start page that has always led to its own site now leads elsewhere."""
        if task.kind == "start" and response.redirected:
            from deltasync.sync.stage.listing import previous_discovery

            if previous_discovery(self._leased, self._leased.sources[task.source]).at_home:
                refuse_diversion(replace(response, url=without_route(response.url)))


def refuse_gate(
    gate: str | None, response: Fetched, old: DocumentState | None, has_text: bool = True
) -> None:
    """Raise SourceError for a sign-in form or a challenge that stands in place of a page.

    A sign-in page is content only for whoever asks for it by its own URL, and has never had anything else there.
    """
    if gate is None:
        return
    was_always_this = old is None or old.seen.get("gate") == gate
    if gate == "sign_in" and has_text and was_always_this and not response.redirected:
        return
    raise SourceError(
        gate, f"{_GATES[gate]} stands in place of the page: send credentials in `headers`"
    )
