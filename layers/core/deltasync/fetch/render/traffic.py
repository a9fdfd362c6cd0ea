"""What one page has asked for: whether it is still loading or only polls, and what failed."""

from collections import Counter
from dataclasses import dataclass

from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched
from deltasync.fetch.render.port import FailedRequest
from deltasync.fetch.render.resources import Ask
from deltasync.identity.urls import site_of

# Other queries to one path are the pages of a list, until this many have left the text as it was.
_MAX_FRUITLESS_ASKS = 50
# Two parts of a page may each need the same file.
_MAX_EQUAL_ASKS = 2


@dataclass
class _Endpoint:
    last_answer: int | None = None  # a hash
    repeats_itself: bool = False
    gave_data: bool = False


class Traffic:
    """Keeps the account of one visit. It is used from one thread."""

    def __init__(self, page_url: str) -> None:
        self._site = site_of(page_url)
        self._asked: Counter[tuple[str, bytes | None]] = Counter()
        self._endpoints: dict[str, _Endpoint] = {}
        self._asks_since_change: Counter[str] = Counter()
        self._failed: dict[tuple[str, bytes | None], FailedRequest] = {}
        self._bodies: dict[str, bytes] = {}
        self._loading = 0
        self._has_loaded = False
        self.open_polls = 0
        self.count = 0  # of the requests that were not polls
        self.received_bytes = 0

    @property
    def failed(self) -> list[FailedRequest]:
        """The requests that failed and were not repeated with success, one for each label."""
        by_label = {failure.label: failure for failure in self._failed.values()}
        return [by_label[label] for label in sorted(by_label)]

    @property
    def data_paths(self) -> int:
        """How many paths answered a request for data, and failed none."""
        answered = {path for path, endpoint in self._endpoints.items() if endpoint.gave_data}
        failing = {url.partition("?")[0] for url, _ in self._failed}
        return len(answered - failing)

    @property
    def got_data(self) -> bool:
        return any(endpoint.gave_data for endpoint in self._endpoints.values())

    @property
    def bodies(self) -> list[bytes]:
        """The scripts and data that came, in an order that does not depend on when they did."""
        return [self._bodies[url] for url in sorted(self._bodies)]

    @property
    def is_loading(self) -> bool:
        return self._loading > 0

    def was_asked(self, ask: Ask) -> bool:
        return (ask.url, ask.body) in self._asked

    def is_poll(self, ask: Ask) -> bool:
        """Tell whether a request only repeats earlier ones, so that the page may be whole without it."""
        path = _path(ask)
        endpoint = self._endpoints.get(path)
        if endpoint is None:
            return False
        is_fruitless = self._asks_since_change[path] >= _MAX_FRUITLESS_ASKS
        is_repeated = self._asked[ask.url, ask.body] >= _MAX_EQUAL_ASKS
        return is_repeated or endpoint.repeats_itself or is_fruitless

    def begin_loading(self, ask: Ask) -> None:
        self._asked[ask.url, ask.body] += 1
        self._endpoints.setdefault(_path(ask), _Endpoint())
        self._asks_since_change[_path(ask)] += 1
        self._loading += 1
        self.count += 1

    def end_loading(self) -> None:
        self._loading -= 1
        self._has_loaded = True

    def note_answer(self, ask: Ask, response: Fetched, is_data: bool) -> None:
        self._failed.pop((ask.url, ask.body), None)
        self._bodies[ask.url] = response.body
        self.received_bytes += len(response.body)
        self._endpoints[_path(ask)].gave_data |= is_data
        self._compare_with_last(ask, hash(response.body))

    def note_failure(self, ask: Ask, error: SourceError, is_data: bool) -> None:
        is_own = site_of(ask.url) == self._site
        self._failed[ask.url, ask.body] = FailedRequest(ask.url, is_data, is_own, error)
        self._compare_with_last(ask, hash(error.reason))

    def note_new_text(self) -> None:
        self._asks_since_change.clear()

    def was_loading(self) -> bool:
        """Tell whether a request other than a poll was under way at any time since the last call."""
        was_loading = self.is_loading or self._has_loaded
        self._has_loaded = False
        return was_loading

    def _compare_with_last(self, ask: Ask, answer: int) -> None:
        endpoint = self._endpoints[_path(ask)]
        # One path serves all of a GraphQL API, where two equal answers say nothing of the next query.
        endpoint.repeats_itself = ask.body is None and endpoint.last_answer == answer
        endpoint.last_answer = answer


def _path(ask: Ask) -> str:
    return ask.url.partition("?")[0]
