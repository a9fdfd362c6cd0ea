"""One entry of a request: a page, a whole site, or a set of records."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote_plus

from pydantic import AfterValidator, Field, StringConstraints, field_validator, model_validator

from deltasync.identity import urls
from deltasync.identity.ids import fingerprint
from deltasync.model.base import MAX_NUMBER, Input
from deltasync.model.records import Paginate, Records

SECRET_MARK = "${secret:"
_CREDENTIAL = re.compile(
    r"auth|token|key|secret|cookie|passw|session|signature|credential", re.IGNORECASE
)
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
_FOR_SITES = ("include", "exclude", "max_pages", "max_depth", "recheck_secs", "robots")
_FOR_PAGES = ("discover", "select", "drop", "mask", "links")

Url = Annotated[str, AfterValidator(urls.normalize)]


class Source(Input):
    url: Url
    name: (
        Annotated[
            str,
            StringConstraints(min_length=1, max_length=urls.MAX_URL_CHARS, pattern=r"^[^\x00]*$"),
        ]
        | None
    ) = Field(None, description="The source's identity, shown on rows. The default is the URL.")
    discover: Literal["sitemap", "crawl", "llms.txt", "feed", "auto"] | None = None
    include: tuple[str, ...] = Field(
        (), description="Globs of the URLs to keep, in place of the start URL's folder."
    )
    exclude: tuple[str, ...] = Field((), description="Globs of the URLs to leave out.")
    max_pages: int = Field(100_000, ge=1, le=500_000)
    max_depth: int = Field(100, ge=0, le=500)
    recheck_secs: int = Field(
        86_400,
        ge=0,
        le=MAX_NUMBER,
        description="How long a sitemap's lastmod may stand in for a fetch.",
    )
    robots: bool = Field(
        True, description="Obey robots.txt. Switch it off only for a site of your own."
    )
    select: tuple[str, ...] = Field((), description="CSS selectors of the content.")
    drop: tuple[str, ...] = Field((), description="CSS selectors of what to leave out.")
    mask: tuple[str, ...] = Field((), description="Regular expressions whose matches are cut out.")
    links: bool = Field(False, description="Keep the targets of HTML links.")
    headers: dict[str, str] = Field(
        {}, description="Request headers. Values may hold ${secret:NAME}."
    )
    params: dict[str, str] = Field(
        {}, description="Query parameters that are sent, and are no part of any id."
    )
    records: Records | None = None
    paginate: Paginate | None = None

    @property
    def label(self) -> str:
        return self.name or self.url

    @property
    def config(self) -> str:
        """Changes when the source is reconfigured."""
        return fingerprint(self.without_credentials().as_given() | {"name": None})

    def without_credentials(self) -> Self:
        """This source as it may be kept: less any credential that was written out instead of referred to."""
        if not self.headers and not self.params:
            return self
        return self.model_copy(
            update={"headers": _keepable(self.headers), "params": _keepable(self.params)}
        )

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, data: Any) -> Any:
        """A bare URL is a source. Secret references move from its query to `params`, and so stay out of ids."""
        data = {"url": data} if isinstance(data, str) else data
        if not isinstance(data, dict) or SECRET_MARK not in str(data.get("url")):
            return data
        address, _, query = str(data["url"]).partition("#")[0].partition("?")
        if SECRET_MARK in address:
            raise ValueError(
                "a secret reference can stand only in a header or in a query parameter's value"
            )
        pairs = query.split("&")
        moved = {
            unquote_plus(k): unquote_plus(v)
            for k, _, v in (p.partition("=") for p in pairs if SECRET_MARK in p)
        }
        kept = "&".join(pair for pair in pairs if SECRET_MARK not in pair)
        given = data.get("params", {})
        return data | {
            "url": f"{address}?{kept}",
            "params": moved | given if isinstance(given, dict) else given,
        }

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not _HEADER_NAME.fullmatch(name):
                raise ValueError(f"{name!r} is not a header name")
            if not _HEADER_VALUE.fullmatch(value):
                raise ValueError(f"the value of {name} must be printable ASCII on one line")
        return headers

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.paginate and not self.records:
            raise ValueError(
                "`paginate` needs `records`; to find the pages of a site, use `discover`"
            )
        if self.records and (stray := self._given(_FOR_PAGES)):
            raise ValueError(f"`{stray}` is for pages, and cannot go with `records`")
        if not self.discover and (stray := self._given(_FOR_SITES)):
            raise ValueError(f'`{stray}` needs `discover`, such as "discover": "auto"')
        return self

    def _given(self, names: tuple[str, ...]) -> str | None:
        fields = type(self).model_fields
        given = (
            n for n in names if n in self.model_fields_set and getattr(self, n) != fields[n].default
        )
        return next((fields[name].alias for name in given), None)


def _keepable(values: dict[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in values.items()
        if SECRET_MARK in value or not _CREDENTIAL.search(name)
    }
