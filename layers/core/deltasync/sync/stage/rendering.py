"""Which pages are rendered, and whether one may be believed although some of its requests failed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import unquote

from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched, FetchRequest
from deltasync.fetch.render.port import FailedRequest, Rendered
from deltasync.fetch.render.renderer import Renderer
from deltasync.fetch.render.resources import is_html
from deltasync.identity.routes import route_of
from deltasync.log.state import DocumentState, RenderSeen
from deltasync.model.source import Source
from deltasync.sync.observations import DISCOVERED, PageObservation, StagedTexts

_MAX_KEPT_FAILURES = 20
_THIN_PAGE_CHARS = 300
_NOTHING_TO_READ = ("needs_scripts", "select_no_match", "empty")
_PAGE_SUFFIX = re.compile(r"\.(?:html?|md)$")
_NOT_FOUND = re.compile(r"\b404\b|not found", re.IGNORECASE)
_ERROR = re.compile(
    rf"{_NOT_FOUND.pattern}|(?:failed|unable) to (?:load|fetch)|something went wrong"
    r"|(?:could|can) ?n.t (?:be )?load|error (?:has )?occurred|error loading|try again",
    re.IGNORECASE,
)


def renders_at_once(source: Source, shell: Fetched) -> bool:
    """Tell whether a page is rendered without first being read as it came."""
    return is_html(shell) and (source.render is True or bool(route_of(shell.url)))


def renders_after(error: SourceError, source: Source, shell: Fetched) -> bool:
    """Tell whether a page that could not be read as it came is now rendered."""
    return source.render == "auto" and error.reason in _NOTHING_TO_READ and is_html(shell)


def render(renderer: Renderer, source: Source, request: FetchRequest, shell: Fetched) -> Rendered:
    """Build a page in the browser, and put its API descriptions in the place of their viewers."""
    from deltasync.extract.html.api_viewers import split_off_viewers  # loads the parser

    # The user named a site's start page, but not what its scripts ask for.
    obeys_robots = source.robots and bool(source.discover)
    page = renderer.render(replace(request, robots=obeys_robots), shell)
    html, descriptions = split_off_viewers(page.body, () if source.select else page.loaded)
    routes = () if descriptions else page.routes
    return replace(page, body=html, api_descriptions=tuple(descriptions), routes=routes, loaded=())


def explained(error: SourceError, page: Rendered) -> SourceError:
    """Return why a rendered page has nothing to read. A failed request is the likeliest cause."""
    if error.reason not in _NOTHING_TO_READ:
        return error
    if page.failed:
        return _likeliest_cause(page.failed).as_error()
    if error.reason == "needs_scripts":
        problem = "the page is still a shell after its scripts have run"
        return SourceError("empty", f"{problem}: if it is whole, name its content with `select`")
    return error


@dataclass(frozen=True)
class RenderedReading:
    """A rendered page as it was just read, beside what the state has of it."""

    page: Rendered
    observation: PageObservation
    texts: StagedTexts | None
    old: DocumentState | None

    def is_gone(self) -> bool:
        """Tell whether the page's data is missing and the page says so, which is how an app answers 404."""
        is_new_link = self.observation.kind in DISCOVERED and self.old is None
        # A known page with an address of its own is removed only if its server says so.
        if not (is_new_link or route_of(self.page.url)):
            return False
        missing = [failure.url for failure in self._new_failures() if failure.is_missing_data]
        if self._before() is None:
            # With no earlier reading, only its name tells the page's own data from an optional file.
            name = _last_word(self.page.url)
            missing = [url for url in missing if name in unquote(url).lower()]
        return bool(missing) and self._is_thin() and self._says(_NOT_FOUND)

    def refuse_if_incomplete(self) -> None:
        """Raise SourceError if a failed request may be why the page's text is new."""
        failures = self._new_failures()
        if not failures or self.observation.chunks is None:
            return
        lacks_data = any(failure.is_data for failure in failures)
        has_no_data = lacks_data and not self.page.got_data
        shows_damage = has_no_data or self._says(_ERROR)
        before = self._before()
        if before:
            lost_data = lacks_data and self.page.data_paths < before["data_paths"]
            has_shrunk = self.observation.chars < before["chars"]
            is_incomplete = shows_damage or lost_data or has_shrunk
        else:
            is_incomplete = shows_damage and self._is_thin()
        if is_incomplete:
            fix = "; if the page is whole without that, sync with `force`"
            raise _likeliest_cause(failures).as_error(fix)

    def remember(self) -> None:
        """Add to the observation what the next reading is judged against."""
        if self.observation.seen is None:
            return
        before = self._before()
        is_same_text = self.observation.chunks is None
        chars = before["chars"] if before and is_same_text else self.observation.chars
        failed = [failure.label for failure in self.page.failed[:_MAX_KEPT_FAILURES]]
        self.observation.seen["rendered"] = RenderSeen(
            chars=chars, data_paths=self.page.data_paths, failed=failed
        )

    def _before(self) -> RenderSeen | None:
        return self.old.seen.get("rendered") if self.old else None

    def _new_failures(self) -> list[FailedRequest]:
        before = self._before()
        usual = before["failed"] if before else []
        return [failure for failure in self.page.failed if failure.label not in usual]

    def _is_thin(self) -> bool:
        return self.observation.chars <= _THIN_PAGE_CHARS

    def _says(self, words: re.Pattern[str]) -> bool:
        """Tell whether any new chunk has these words."""
        chunks = self.texts["chunks"].values() if self.texts else ()
        return any(words.search(" ".join([*headings, text])) for headings, _, text in chunks)


def _last_word(url: str) -> str:
    """Return the last word of a URL, which tells a page from its neighbours."""
    words: list[str] = re.findall(r"\w+", _PAGE_SUFFIX.sub("", unquote(url).lower()))
    return words[-1]


def _likeliest_cause(failures: Sequence[FailedRequest]) -> FailedRequest:
    return max(failures, key=lambda failure: (failure.is_own, failure.is_data))
