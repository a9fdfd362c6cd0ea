"""One entry of a request: a page, a whole site, or a set of records."""

import os
import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote_plus

from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from deltasync.identity import files, routes, urls
from deltasync.model.auth import OAuth
from deltasync.model.base import MAX_NUMBER, Input
from deltasync.model.body import FORM, Body, content_type, expand_body
from deltasync.model.credentials import (
    SECRET_MARK,
    credentials_in_query,
    literal_credentials_in,
    without_literal_credentials,
)
from deltasync.model.records import Paginate, Records

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
_PARAM_NAME = re.compile(r"[^\s?&;=,]+")
_FOR_SITES = (
    "include",
    "exclude",
    "max_pages",
    "max_depth",
    "recheck_secs",
    "drop_params",
    "robots",
)
_FOR_PAGES = ("discover", "select", "drop", "mask", "links", "keep", "render")
_FOR_LOCAL_SOURCES = (
    "url",
    "name",
    "base_url",
    "include",
    "exclude",
    "max_pages",
    "max_depth",
    "refetch_secs",
    "select",
    "drop",
    "mask",
    "links",
    "keep",
    "chunk_size_chars",
    "records",
)


def _normalize_source_url(url: str) -> str:
    return files.normalize_any(url) if files.is_file_url(url) else routes.normalize_with_route(url)


def _normalize_base_url(url: str) -> str:
    base = urls.normalize(url)
    if "?" in base:
        raise ValueError("must be the address of a folder, with no query")
    return base.removesuffix("/") + "/"


Url = Annotated[str, AfterValidator(urls.normalize)]
RoutedUrl = Annotated[str, AfterValidator(routes.normalize_with_route)]
SourceUrl = Annotated[str, AfterValidator(_normalize_source_url)]
BaseUrl = Annotated[str, AfterValidator(_normalize_base_url)]


class Source(Input):
    url: SourceUrl
    name: (
        Annotated[
            str,
            StringConstraints(min_length=1, max_length=urls.MAX_URL_CHARS, pattern=r"^[^\x00]*$"),
        ]
        | None
    ) = Field(None, description="The source's identity, shown on rows. The default is the URL.")
    base_url: BaseUrl | None = Field(
        None, description="For a local folder: the address under which rows name its files."
    )
    discover: Literal["sitemap", "crawl", "llms.txt", "feed", "auto"] | None = None
    include: tuple[str, ...] = Field(
        (), description="Globs of the URLs to keep, in place of the start URL's folder."
    )
    exclude: tuple[str, ...] = Field((), description="Globs of the URLs to leave out.")
    drop_params: tuple[str, ...] = Field(
        (),
        description="Parameters to leave out of discovered URLs, beside tracking and session ones.",
    )
    max_pages: int = Field(100_000, ge=1, le=500_000)
    max_depth: int = Field(100, ge=0, le=500)
    recheck_secs: int = Field(
        86_400,
        ge=0,
        le=MAX_NUMBER,
        description="How long a sitemap's lastmod may stand in for a fetch.",
    )
    refetch_secs: int = Field(
        604_800,
        ge=0,
        le=MAX_NUMBER,
        description="Each page or file is fetched with no condition once in this time.",
    )
    robots: bool = Field(
        True, description="Obey robots.txt. Switch it off only for a site of your own."
    )
    select: tuple[str, ...] = Field((), description="CSS selectors of the content.")
    drop: tuple[str, ...] = Field((), description="CSS selectors of what to leave out.")
    mask: tuple[str, ...] = Field((), description="Regular expressions whose matches are cut out.")
    links: bool = Field(False, description="Keep the targets of HTML links.")
    keep: Literal["main", "all"] = Field(
        "main", description="`all` keeps every visible word of an HTML page, boilerplate too."
    )
    render: bool | Literal["auto"] = Field(
        False, description="Read pages as a browser builds them; `auto`: only those that need it."
    )
    chunk_size_chars: int | None = Field(
        None, ge=100, le=100_000, description="In place of the request's."
    )
    headers: dict[str, str] = Field(
        {}, description="Request headers. Values may hold ${secret:NAME}."
    )
    params: dict[str, str] = Field(
        {}, description="Query parameters that are sent, and are no part of any id."
    )
    method: Literal["GET", "POST"] = Field("GET", description="With a `body`, the default is POST.")
    body: Body | None = Field(
        None,
        description="For records: a JSON object, or a form as text. Values may hold ${secret:NAME}.",
    )
    auth: OAuth | None = None
    records: Records | None = None
    paginate: Paginate | None = None

    @property
    def label(self) -> str:
        return self.name or self.url

    @property
    def sends_form(self) -> bool:
        return content_type(self.headers) == FORM

    @property
    def sends_plain_requests(self) -> bool:
        """Whether a request is a GET that says no more than its URL."""
        return self.method == "GET" and not (self.headers or self.params or self.auth)

    @property
    def refers_to_secret(self) -> bool:
        sent = self.model_dump_json(include={"headers", "params", "body", "auth"})
        return SECRET_MARK in sent

    @property
    def literal_credentials(self) -> list[str]:
        """The credentials that its options spell out, in place of secret references."""
        sent = literal_credentials_in([self.headers, self.params, self.body])
        return sent + self._literal_auth_credentials()

    @property
    def has_literal_credentials(self) -> bool:
        return not self.sends_plain_requests and bool(self.literal_credentials)

    @property
    def requested_urls(self) -> list[str]:
        """The URLs that the source itself names for fetching."""
        return [self.url, self.auth.token_url] if self.auth else [self.url]

    @property
    def is_local(self) -> bool:
        return self.url.startswith("file:")

    @property
    def lists_pages(self) -> bool:
        """Tell whether a run finds this source's pages, on a site or on the disk."""
        return bool(self.discover) or (self.is_local and not self.records)

    def without_credentials(self) -> Self:
        """Return this source as it may be stored: without any literal credential. Secret references stay."""
        if self.sends_plain_requests:
            return self
        return self.model_copy(
            update={
                "headers": without_literal_credentials(self.headers),
                "params": without_literal_credentials(self.params),
                "body": without_literal_credentials(self.body),
                "auth": None if self._literal_auth_credentials() else self.auth,
            }
        )

    def _literal_auth_credentials(self) -> list[str]:
        if self.auth is None:
            return []
        values = [self.auth.client_secret, *credentials_in_query(self.auth.token_url).values()]
        return [value for value in values if SECRET_MARK not in value]

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, data: Any) -> Any:
        """Take a bare URL for a source, and move secret references from its query to `params`, out of ids."""
        data = {"url": data} if isinstance(data, str | os.PathLike) else data
        if isinstance(data, dict) and isinstance(data.get("url"), os.PathLike):
            data = data | {"url": files.url_of(data["url"])}
        if isinstance(data, dict) and "name" in data and "url" not in data:
            raise ValueError(
                "`url` is required beside other options: a `name` alone is the source as it was set up"
            )
        if not isinstance(data, dict) or SECRET_MARK not in str(data.get("url")):
            return data
        url = str(data["url"])
        address, _, query = routes.without_route(url).partition("?")
        if SECRET_MARK in address:
            raise ValueError(
                "a secret reference can stand only in a header or in a query parameter's value"
            )
        public_query, secret_params = _split_off_secrets(query)
        params = data.get("params", {})
        if isinstance(params, dict):
            params = secret_params | params
        return data | {"url": f"{address}?{public_query}{routes.route_of(url)}", "params": params}

    @field_validator("render", mode="wrap")
    @classmethod
    def _check_render(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value.lower() if isinstance(value, str) else value)
        except ValidationError:
            raise ValueError("must be true, false or auto") from None

    @model_validator(mode="before")
    @classmethod
    def _expand_body(cls, data: Any) -> Any:
        has_body = isinstance(data, dict) and data.get("body") is not None
        return expand_body(data) if has_body else data

    @field_validator("method", mode="before")
    @classmethod
    def _upper_case_method(cls, method: Any) -> Any:
        return method.upper() if isinstance(method, str) else method

    @field_validator("drop_params")
    @classmethod
    def _check_drop_params(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not _PARAM_NAME.fullmatch(name):
                raise ValueError(
                    f"{name!r} is not one parameter's name: write `sort` for `?sort=up`"
                )
        return names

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
    def _keep_route_only_to_render(self) -> Self:
        if not self.render:
            object.__setattr__(self, "url", routes.without_route(self.url))  # The model is frozen.
        return self

    @model_validator(mode="after")
    def _check_local(self) -> Self:
        if self.base_url and (self.records or not self.is_local):
            raise ValueError("`baseUrl` is only for the pages of a local folder")
        if not self.is_local:
            return self
        if self.discover == "auto":  # It says no more than a folder's URL does.
            object.__setattr__(self, "discover", None)
        for_the_web = [name for name in type(self).model_fields if name not in _FOR_LOCAL_SOURCES]
        web_option = self._first_set(tuple(for_the_web))
        if web_option:
            raise ValueError(f"`{web_option}` is for the web, and cannot go with a file or folder")
        if self.records and self.records.download:
            raise ValueError("`download` is for the web: give the local file's own path")
        return self

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.paginate and not self.records:
            raise ValueError(
                "`paginate` needs `records`; to find the pages of a site, use `discover`"
            )
        if self.paginate and self.records and self.records.download:
            raise ValueError("`download` names one file, so it cannot go with `paginate`")
        page_option = self._first_set(_FOR_PAGES) if self.records else None
        if page_option:
            raise ValueError(f"`{page_option}` is for pages, and cannot go with `records`")
        site_option = None if self.lists_pages else self._first_set(_FOR_SITES)
        if site_option:
            raise ValueError(f'`{site_option}` needs `discover`, such as "discover": "auto"')
        return self

    @model_validator(mode="after")
    def _check_request(self) -> Self:
        pages_in_body = self.paginate and self.paginate.place == "body"
        if self.method == "GET" and (self.body is not None or pages_in_body):
            raise ValueError('a GET has no body: set "method": "POST"')
        if self.method == "POST" and not self.records:
            raise ValueError("`method` and `body` need `records`: pages are fetched with GET")
        media_type = content_type(self.headers) or "json"
        if self.body is not None and not self.sends_form and "json" not in media_type:
            raise ValueError(f"`body` is sent as JSON or as {FORM}: change the Content-Type")
        if self.auth and "authorization" in map(str.lower, self.headers):
            raise ValueError("`auth` sets the Authorization header: take it out of `headers`")
        return self

    def _first_set(self, names: tuple[str, ...]) -> str | None:
        """Return the JSON name of the first of these fields that is not at its default."""
        fields = type(self).model_fields
        for name in names:
            if name in self.model_fields_set and getattr(self, name) != fields[name].default:
                return fields[name].alias
        return None


def _split_off_secrets(query: str) -> tuple[str, dict[str, str]]:
    """Return a query string without the parameters that refer to secrets, and those parameters."""
    public_pairs = []
    secret_params = {}
    for pair in query.split("&"):
        if SECRET_MARK in pair:
            name, _, value = pair.partition("=")
            secret_params[unquote_plus(name)] = unquote_plus(value)
        else:
            public_pairs.append(pair)
    return "&".join(public_pairs), secret_params
