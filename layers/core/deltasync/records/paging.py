"""The way through an API's pages. Where it stands is plain JSON, so that another worker can go on from there."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

from deltasync.errors import SourceError
from deltasync.fetch.scrub import PLACEHOLDER, without_params
from deltasync.identity import urls
from deltasync.identity.ids import content_hash
from deltasync.model.records import Paginate, Records
from deltasync.model.source import SECRET_MARK, Source
from deltasync.records.basics import shown

_LINK = re.compile(r'<([^<>]*)>((?:[^<"]|"[^"]*")*+)')
_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^\s;,]*))')
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class ApiPage(NamedTuple):
    url: str  # where it came from
    link_header: str | None
    records: int
    digest: str  # of its records
    values: dict[str, Any]  # at the paths that `Pager.wanted` names
    total: int | None


@dataclass
class Position:
    url: str | None  # of the next page; None after the last
    number: int = 0  # its offset or page number
    pages: int = 0
    records: int = 0
    total: int | None = None
    had_full_page: bool = False
    marks: list[str] = field(
        default_factory=list
    )  # short hashes of the URLs and the contents so far


class Pager:
    def __init__(self, source: Source, rules: Paginate, at: Position | None = None) -> None:
        self._source, self._rules, self._param = source, rules, rules.param or rules.type
        self.counted = rules.type in ("offset", "page")
        self.wanted = [path for path in (rules.next, rules.more, rules.last) if path]
        self.at = at or self._start()
        self._marks = set(self.at.marks)

    def params(self) -> dict[str, str]:
        """The source's own parameters, less those to which paging has given another value."""
        in_url = _query(self.at.url or "") if self.at.pages or self.counted else {}
        return {
            name: value
            for name, value in self._source.params.items()
            if SECRET_MARK in value or name not in in_url
        }

    def turn(self, page: ApiPage) -> None:
        """Take in the page that `at.url` gave, and move on."""
        at, rules = self.at, self._rules
        if page.records and self._repeats(page.digest):
            mend = "check `paginate`; if the server repeats its last page, give `total`, `more` or `size`"
            raise SourceError("page_loop", f"it has the same records as an earlier page: {mend}")
        if page.total is not None and page.records and at.total not in (None, page.total):
            raise _incomplete(
                f"the declared total went from {at.total:,} to {page.total:,} while the list was read"
            )
        self._repeats(str(at.url))
        at.total = page.total if at.total is None else at.total
        at.pages, at.records = at.pages + 1, at.records + page.records
        at.had_full_page |= page.records == rules.size
        more = self._flag(page)
        at.url = (
            None
            if more is False
            else self._count_on(page, more)
            if self.counted
            else self._follow(page)
        )
        if more and at.url is None:
            raise _incomplete("it says that there is more, but gives no way on: check `next`")
        if at.url and _mark(at.url) in self._marks:
            raise SourceError(
                "page_loop", f"it repeats the token or URL of an earlier page, {at.url}"
            )
        if at.url and at.pages >= rules.max_pages:
            raise SourceError(
                "too_many_pages",
                f"the list goes on past {at.pages:,} pages: raise `maxPages` in `paginate`",
            )

    def end(self, answer: str) -> None:
        """Take in an answer whose status alone says that there are no records."""
        if self.at.pages and (self._rules.more or self._rules.last):
            raise _incomplete(f"{answer}, though the page before said that there is more")
        self.at.url = None

    def page_zero_url(self) -> str | None:
        """The URL of page 0, before the first page of a listing that was only assumed to count from 1."""
        told = (
            self._rules.start is not None
            or self._param in _query(self._source.url) | self._source.params
        )
        return (
            self._with(0) if self._rules.type == "page" and not told and not self.at.pages else None
        )

    def _start(self) -> Position:
        if not self.counted:
            return Position(self._source.url)
        given = (_query(self._source.url) | self._source.params).get(self._param, "")
        usual = (
            int(given) if re.fullmatch(r"[0-9]{1,15}", given) else int(self._rules.type == "page")
        )
        number = usual if self._rules.start is None else self._rules.start
        return Position(self._with(number), number)

    def _repeats(self, value: str) -> bool:
        if (mark := _mark(value)) in self._marks:
            return True
        self._marks.add(mark)
        self.at.marks.append(mark)
        return False

    def _flag(self, page: ApiPage) -> bool | None:
        """Whether there is more, if the source has a flag for that. One that is missing must not end the list."""
        if not (path := self._rules.more or self._rules.last):
            return None
        if (flag := _FLAGS.get(str(page.values[path]).lower())) is None:
            raise SourceError(
                "bad_paging",
                f"the flag at {path!r} is {shown(page.values[path])}, not true or false",
            )
        return flag == bool(self._rules.more)

    def _count_on(self, page: ApiPage, more: bool | None) -> str | None:
        at, rules = self.at, self._rules
        # Before a full page has come, a short one may only show that the server gives fewer than were asked for.
        short = at.had_full_page and page.records < (rules.size or 0)
        if not more and (
            not page.records or (short if at.total is None else at.records >= at.total)
        ):
            return None
        at.number += page.records if rules.type == "offset" else 1
        return self._with(at.number)

    def _follow(self, page: ApiPage) -> str | None:
        target = (
            page.values[self._rules.next]
            if self._rules.next
            else _next_link(page.link_header or "")
        )
        if target is None or target is False or target == "":
            return None
        if type(target) not in (str, int) or len(str(target)) > urls.MAX_URL_CHARS:
            raise SourceError(
                "bad_paging", f"`next` leads to {shown(target)}: name the URL or token in it"
            )
        if self._rules.type == "token":
            return self._with(target)
        try:
            url = urls.normalize(str(target), page.url)
        except ValueError as error:
            raise SourceError("bad_paging", f"the next page is {shown(target)}: {error}") from None
        # The fetcher adds secrets itself. An echo of one is either masked, and so useless, or must not be kept.
        secret = {name for name, value in self._source.params.items() if SECRET_MARK in value}
        return without_params(
            url, frozenset(secret | {n for n, value in _query(url).items() if PLACEHOLDER in value})
        )

    def _with(self, value: object) -> str:
        url = without_params(self._source.url, frozenset([self._param]))
        return (
            url
            + ("&" if "?" in url else "?")
            + urlencode({self._param: value}, quote_via=quote, errors="replace")
        )


def check_total(options: Records, declared: int | None, count: int) -> None:
    if options.total and declared is None:
        raise _incomplete(f"there is no count at the `total` {options.total!r}")
    if declared is not None and declared != count:
        raise _incomplete(f"{count:,} records came, but the source declares {declared:,}")


def _incomplete(message: str) -> SourceError:
    return SourceError("incomplete", message, transient=True)


def _next_link(header: str) -> str | None:
    for target, parameters in _LINK.findall(header):
        relations = (
            quoted or bare
            for name, quoted, bare in _PARAMETER.findall(parameters)
            if name.lower() == "rel"
        )
        if "next" in next(relations, "").lower().split():
            return str(target).strip()
    return None


def _query(url: str) -> dict[str, str]:
    return dict(parse_qsl(url.partition("?")[2], keep_blank_values=True))


def _mark(value: str) -> str:
    return content_hash(value)[:16]
