"""Finding the next page of an API, and telling whether its list came whole."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

from deltasync.errors import SourceError
from deltasync.fetch.scrub import PLACEHOLDER, without_params
from deltasync.identity import urls
from deltasync.identity.ids import content_hash
from deltasync.model.credentials import SECRET_MARK
from deltasync.model.records import Paginate, Records
from deltasync.model.source import Source
from deltasync.records.errors import excerpt

_LINK = re.compile(r'<([^<>]*)>((?:[^<"]|"[^"]*")*+)')
_LINK_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^\s;,]*))')
_NUMBER = re.compile(r"[0-9]{1,15}")
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class ApiPage(NamedTuple):
    url: str  # where it came from
    link_header: str | None
    headers: Mapping[str, str]
    record_count: int
    digest: str  # of its records
    envelope: dict[str, Any]  # the values at `Pager.envelope_paths`
    total: int | None


class PageAddress(NamedTuple):
    """How to ask for one page."""

    url: str
    in_body: str | None = None  # the paging parameter's value as JSON, if the body carries it

    def __str__(self) -> str:
        return self.url if self.in_body is None else f"{self.url} with {self.in_body}"


@dataclass
class Position:
    """How far a list has been read. It is staged for the next worker, so its names are fixed."""

    url: str | None  # of the next page; None after the last
    number: int = 0  # that page's offset or page number
    pages: int = 0
    records: int = 0
    total: int | None = None
    had_full_page: bool = False
    marks: list[str] = field(default_factory=list)  # short hashes of the URLs and pages so far
    in_body: str | None = None  # of the next page, as in `PageAddress`


class Pager:
    """Moves a `Position` through the pages of one source."""

    def __init__(self, source: Source, rules: Paginate, position: Position | None = None) -> None:
        self._source = source
        self._rules = rules
        self._param = rules.param or rules.type
        self._pages_in_body = rules.place == "body"
        self.is_numbered = rules.type in ("offset", "page")
        self.envelope_paths = [path for path in (rules.next, rules.more, rules.last) if path]
        self.position = position or self._first_position()
        self._marks = set(self.position.marks)

    def params(self) -> dict[str, str]:
        """Return the source's own parameters, less those to which paging gave another value."""
        url_is_from_paging = self.position.pages or self.is_numbered
        in_url = _query(self.position.url or "") if url_is_from_paging else {}
        return {
            name: value
            for name, value in self._source.params.items()
            if SECRET_MARK in value or name not in in_url
        }

    def body_fields(self, page: PageAddress) -> dict[str, Any]:
        """Return the fields to set in the body of the request for a page."""
        return {} if page.in_body is None else {self._param: json.loads(page.in_body)}

    def advance(self, page: ApiPage) -> None:
        """Count the page that `position.url` gave, and move to the next one."""
        self._check_page(page)
        self._count_page(page)
        has_more = self._has_more(page)
        if has_more is False:
            following = None
        elif self.is_numbered:
            following = self._next_numbered_page(page, has_more)
        else:
            following = self._next_named_page(page)
        self.position.url = following.url if following else None
        self.position.in_body = following.in_body if following else None
        self._check_next_page(following, has_more)

    def end(self, summary: str) -> None:
        """End the list at a response whose status alone says that there are no records."""
        more_was_promised = self.position.pages and (self._rules.more or self._rules.last)
        if more_was_promised:
            raise _incomplete(f"{summary}, though the page before said that there is more")
        self.position.url = None

    def page_zero(self) -> PageAddress | None:
        """Return the address of page 0, at the start of a list that is only assumed to count from 1."""
        if self._rules.type != "page" or self.position.pages:
            return None
        start_is_given = self._rules.start is not None or self._given_number() is not None
        return None if start_is_given else self._address_with(0)

    def _given_number(self) -> str | None:
        """Return the value that the source itself gives the paging parameter."""
        if not self._pages_in_body:
            return (_query(self._source.url) | self._source.params).get(self._param)
        value: Any = self._source.body
        for step in [self._param] if self._source.sends_form else self._param.split("."):
            value = value.get(step) if isinstance(value, dict) else None
        return None if value is None else str(value)

    def _first_position(self) -> Position:
        if not self.is_numbered:
            return Position(self._source.url)
        given = self._given_number() or ""
        if self._rules.start is not None:
            number = self._rules.start
        elif _NUMBER.fullmatch(given):
            number = int(given)
        else:
            number = 1 if self._rules.type == "page" else 0
        first = self._address_with(number)
        return Position(first.url, number, in_body=first.in_body)

    def _check_page(self, page: ApiPage) -> None:
        if not page.record_count:
            return
        if _short_hash(page.digest) in self._marks:
            raise SourceError(
                "page_loop",
                "it has the same records as an earlier page: check `paginate`; "
                "if the server repeats its last page, give `total`, `more` or `size`",
            )
        total = self.position.total
        if total is not None and page.total is not None and total != page.total:
            raise _incomplete(
                f"the declared total went from {total:,} to {page.total:,} while the list was read"
            )

    def _count_page(self, page: ApiPage) -> None:
        position = self.position
        if page.record_count:
            self._remember(page.digest)
        self._remember(str(PageAddress(str(position.url), position.in_body)))
        position.pages += 1
        position.records += page.record_count
        if position.total is None:
            position.total = page.total
        if page.record_count == self._rules.size:
            position.had_full_page = True

    def _remember(self, url_or_digest: str) -> None:
        mark = _short_hash(url_or_digest)
        if mark not in self._marks:
            self._marks.add(mark)
            self.position.marks.append(mark)

    def _check_next_page(self, following: PageAddress | None, has_more: bool | None) -> None:
        pages = self.position.pages
        if has_more and following is None:
            raise _incomplete("it says that there is more, but gives no way on: check `next`")
        if following and _short_hash(str(following)) in self._marks:
            message = f"it repeats the token or URL of an earlier page, {following}"
            raise SourceError("page_loop", message)
        if following and pages >= self._rules.max_pages:
            message = f"the list goes on past {pages:,} pages: raise `maxPages` in `paginate`"
            raise SourceError("too_many_pages", message)

    def _has_more(self, page: ApiPage) -> bool | None:
        """Tell whether the page says that more follow. Returns None if the source has no such flag."""
        path = self._rules.more or self._rules.last
        if not path:
            return None
        value = page.envelope[path]
        flag = _FLAGS.get(str(value).lower())
        if flag is None:  # A missing flag must not end the list.
            message = f"the flag at {path!r} is {excerpt(value)}, not true or false"
            raise SourceError("bad_paging", message)
        return flag if self._rules.more else not flag

    def _next_numbered_page(self, page: ApiPage, has_more: bool | None) -> PageAddress | None:
        if not has_more and self._looks_like_last(page):
            return None
        self.position.number += page.record_count if self._rules.type == "offset" else 1
        return self._address_with(self.position.number)

    def _looks_like_last(self, page: ApiPage) -> bool:
        position = self.position
        if not page.record_count:
            return True
        if position.total is not None:
            return position.records >= position.total
        # Until a full page has come, a short one may only show that the server has a lower limit.
        return position.had_full_page and page.record_count < (self._rules.size or 0)

    def _next_named_page(self, page: ApiPage) -> PageAddress | None:
        """Return the address for the link or token that the page gives, if it gives one."""
        target = self._named_target(page)
        # JSON can carry a compound token, such as the key of the last record.
        takes_json = self._pages_in_body and not self._source.sends_form
        kinds = (str, int, list, dict) if takes_json else (str, int)
        is_empty = type(target) in kinds and target in ("", [], {})
        if target is None or target is False or is_empty:
            return None
        if type(target) not in kinds or len(str(target)) > urls.MAX_URL_CHARS:
            message = f"`next` leads to {excerpt(target)}: name the URL or token in it"
            raise SourceError("bad_paging", message)
        if self._rules.type == "token":
            return self._address_with(target)
        try:
            url = urls.normalize(str(target), page.url)
        except ValueError as error:
            message = f"the next page is {excerpt(target)}: {error}"
            raise SourceError("bad_paging", message) from None
        return PageAddress(self._without_secrets(url))

    def _named_target(self, page: ApiPage) -> Any:
        if self._rules.next:
            return page.envelope[self._rules.next]
        if self._rules.header:
            value = page.headers.get(self._rules.header.lower(), "").strip()
            return None if value == "null" else value
        return _next_link(page.link_header or "")

    def _without_secrets(self, url: str) -> str:
        """Drop the secrets that a server echoed in a URL. The fetcher adds them again itself."""
        secret = {name for name, value in self._source.params.items() if SECRET_MARK in value}
        masked = {name for name, value in _query(url).items() if PLACEHOLDER in value}
        return without_params(url, frozenset(secret | masked))

    def _address_with(self, value: object) -> PageAddress:
        """Return the source's address, with the paging parameter set to a value."""
        if self._pages_in_body:
            return PageAddress(self._source.url, json.dumps(value))
        url = without_params(self._source.url, frozenset([self._param]))
        separator = "&" if "?" in url else "?"
        pair = urlencode({self._param: value}, quote_via=quote, errors="replace")
        return PageAddress(url + separator + pair)


def check_total(options: Records, declared: int | None, count: int) -> None:
    """Fail unless as many records came as the source declares."""
    if options.total and declared is None:
        raise _incomplete(f"there is no count at the `total` {options.total!r}")
    if declared is not None and declared != count:
        raise _incomplete(f"{count:,} records came, but the source declares {declared:,}")


def _incomplete(message: str) -> SourceError:
    return SourceError("incomplete", message, transient=True)


def _next_link(header: str) -> str | None:
    """Return the target of the first `next` link in a Link header.

    `httpx.Response.links` cuts a URL at a semicolon, and misses a `rel` that is in capitals or
    follows a value with an equals sign. A missed link would end the list, and read as removals.
    """
    for target, parameters in _LINK.findall(header):
        if "next" in _link_relations(parameters):
            return str(target).strip()
    return None


def _link_relations(parameters: str) -> list[str]:
    for name, quoted, bare in _LINK_PARAMETER.findall(parameters):
        if name.lower() == "rel":
            return str(quoted or bare).lower().split()
    return []


def _query(url: str) -> dict[str, str]:
    return dict(parse_qsl(url.partition("?")[2], keep_blank_values=True))


def _short_hash(value: str) -> str:
    return content_hash(value)[:16]
