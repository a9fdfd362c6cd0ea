"""The flags that spell a sync request. Each flag's `dest` is the field that it sets, and the model checks the value."""

from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from itertools import zip_longest
from typing import Any, NamedTuple

from deltasync.cli.network_flags import add_network_flags
from deltasync.errors import InvalidRequest


class _Flag(NamedTuple):
    name: str
    field: str
    value: str | None  # None for a switch; a final "..." where the flag may be repeated
    help: str


_RENDER_VALUES = ("auto", "true", "false")
_RUN_FLAGS = (
    _Flag(
        "--max-cost-usd",
        "maxCostUsd",
        "USD",
        "the ceiling on the run's cost; required with --stack",
    ),
    _Flag(
        "--on-budget",
        "onBudget",
        "abort|commit",
        "over the ceiling, commit nothing (default) or what fits",
    ),
    _Flag("--base-cost-usd", "baseCostUsd", "USD", "the price of a run"),
    _Flag("--cost-per-chunk-usd", "costPerChunkUsd", "USD", "the price of a new or changed chunk"),
    _Flag("--chunk-size-chars", "chunkSizeChars", "N", "the upper size of a chunk's text"),
    _Flag("--requests-per-second", "requestsPerSecond", "N", "the rate limit for each host"),
    _Flag(
        "--heartbeat-interval-secs",
        "heartbeatIntervalSecs",
        "N",
        "how often the run renews its lease",
    ),
    _Flag(
        "--idempotency-key",
        "idempotencyKey",
        "KEY",
        "the same key gives the same run and its result",
    ),
    _Flag("--dry-run", "dryRun", None, "report without committing"),
    _Flag("--force", "force", None, "apply what a guard held back"),
)
_GUARD_FLAGS = (
    _Flag(
        "--confirm-secs",
        "confirmSecs",
        "N",
        "how long a page that lost most of its text is held (default: a day)",
    ),
)
_SIZE_FLAGS = tuple(flag for flag in _RUN_FLAGS if flag.field == "chunkSizeChars")
_PAGE_FLAGS = (
    _Flag("--name", "name", "NAME", "the source's identity, in place of its URL"),
    _Flag("--select", "select", "CSS...", "the content of a page"),
    _Flag("--drop", "drop", "CSS...", "what to leave out of a page"),
    _Flag("--mask", "mask", "REGEX...", "text to cut out"),
    _Flag("--keep", "keep", "main|all", "the main content (default), or every visible word"),
    _Flag("--render", "render", "[auto]", "run scripts in Chromium; auto: only where needed"),
    _Flag("--links", "links", None, "keep the targets of HTML links"),
    _Flag(
        "--header",
        "headers",
        "'NAME: VALUE'...",
        "a request header; the value may hold ${secret:NAME}",
    ),
    _Flag(
        "--refetch-secs",
        "refetchSecs",
        "N",
        "fetch with no condition once in this time (default: a week)",
    ),
)
_OAUTH_FLAGS = (
    _Flag("--oauth-token-url", "tokenUrl", "URL", "where to get an access token"),
    _Flag("--oauth-client-id", "clientId", "ID", "the client's id"),
    _Flag("--oauth-client-secret", "clientSecret", "'${secret:NAME}'", "the client's secret"),
    _Flag("--oauth-scope", "scope", "SCOPES", "the scopes to ask for, separated by spaces"),
    _Flag("--oauth-audience", "audience", "NAME", "the API's name, if the provider wants one"),
)
_SITE_FLAGS = (
    _Flag("--discover", "discover", "METHOD", "auto (default), sitemap, llms.txt, feed or crawl"),
    _Flag("--include", "include", "GLOB...", "URLs to keep, in place of the start URL's folder"),
    _Flag("--exclude", "exclude", "GLOB...", "URLs to leave out"),
    _Flag("--drop-param", "dropParams", "NAME...", "a parameter to leave out of discovered URLs"),
    _Flag("--max-pages", "maxPages", "N", "stop finding pages after this many"),
    _Flag("--max-depth", "maxDepth", "N", "follow links this far from the start"),
)
_FOLDER_FLAGS = (
    _Flag("--base-url", "baseUrl", "URL", "the address under which rows name the files"),
)


def add_request_flags(parser: ArgumentParser) -> None:
    parser.add_argument("urls", nargs="*", metavar="URL", help="a page, or a local file or folder")
    parser.add_argument(
        "--site", action="append", default=[], metavar="URL", help="a whole site, from this page on"
    )
    parser.add_argument(
        "-f",
        "--file",
        action=_StoreOnce,
        help="a YAML or JSON request, or a list of URLs; - is stdin",
    )
    for title, flags in (
        ("the run", _RUN_FLAGS),
        ("guards", _GUARD_FLAGS),
        ("each URL and --site", _PAGE_FLAGS),
        ("OAuth client credentials, for each URL and --site", _OAUTH_FLAGS),
        ("each --site or folder", _SITE_FLAGS),
        ("each folder", _FOLDER_FLAGS),
    ):
        _add_group(parser, title, flags)
    add_network_flags(parser)


def add_page_flags(parser: ArgumentParser) -> None:
    """Add the flags of a command that reads one page as a sync would."""
    parser.add_argument("url", metavar="URL", help="the page")
    _add_group(
        parser,
        "as for sync",
        tuple(
            flag for flag in _PAGE_FLAGS + _SIZE_FLAGS if flag.field not in ("name", "refetchSecs")
        ),
    )
    _add_group(parser, "OAuth client credentials", _OAUTH_FLAGS)
    add_network_flags(parser)


def fill_in_bare_render(words: list[str]) -> list[str]:
    """Give `--render` its value where it has none. Left to argparse, it would take a URL for one."""
    return [
        "--render=true" if word == "--render" and following.lower() not in _RENDER_VALUES else word
        for word, following in zip_longest(words, words[1:], fillvalue="")
    ]


def page_request_from(args: Namespace) -> dict[str, Any]:
    from deltasync.cli.paths import as_url

    return {
        "maxCostUsd": "0",
        "sources": [{"url": as_url(args.url), **_page_options(args)}],
        **_given(args, _SIZE_FLAGS),
    }


def _add_group(parser: ArgumentParser, title: str, flags: tuple[_Flag, ...]) -> None:
    group = parser.add_argument_group(title, argument_default=SUPPRESS)
    for name, field, value, summary in flags:
        if value is None:
            group.add_argument(name, dest=field, action="store_true", help=summary)
        elif value.endswith("..."):
            group.add_argument(
                name, dest=field, action="append", metavar=value[:-3], help=f"{summary}; repeatable"
            )
        else:
            group.add_argument(name, dest=field, metavar=value, help=summary)


class _StoreOnce(Action):
    def __call__(
        self, parser: ArgumentParser, args: Namespace, value: object, flag: str | None = None
    ) -> None:
        if getattr(args, self.dest) is not None:
            parser.error(f"{flag} can be given once: list all sources in one file")
        setattr(args, self.dest, value)


def request_from(args: Namespace) -> dict[str, Any]:
    """Build the request: the file's, with the command line's sources added and its options laid over the file's."""
    from deltasync.cli.request_file import read_request

    request = {} if args.file is None else read_request(args.file)
    op = request.pop("op", "sync")
    if op != "sync":
        raise InvalidRequest(
            f"op: the file asks for {op!r}, not a sync: pass it to `deltasync invoke`"
        )
    listed = request.get("sources") or []
    if not isinstance(listed, list):
        raise InvalidRequest("sources: must be a list, even of one item")
    sources = listed + _sources(args)
    if sources or "sources" in request:
        request["sources"] = sources
    if "chunkSizeChars" in args and not any(map(_has_url, sources)):
        raise InvalidRequest(
            "--chunk-size-chars needs a URL, --site or -f: a remembered source keeps its own size"
        )
    guards = request.get("guards") or {}
    if _given(args, _GUARD_FLAGS) and isinstance(guards, dict):
        request["guards"] = guards | _given(args, _GUARD_FLAGS)
    stream = {} if args.stream is None else {"stream": args.stream}
    return request | _given(args, _RUN_FLAGS) | stream


def _sources(args: Namespace) -> list[dict[str, Any]]:
    from deltasync.cli.paths import as_url, is_written_as_path
    from deltasync.cli.request_file import refuse_source_file
    from deltasync.identity.files import is_file_url

    urls = [as_url(word) for word in args.urls]
    site_urls = [as_url(word) for word in args.site]
    for word, url in zip(args.urls, urls, strict=True):
        if url != word:
            refuse_source_file(word)
        elif ":" not in word:
            raise InvalidRequest(
                f"{word.partition('?')[0]!r} is no file or folder here, and no URL starting with http:// or https://. "
                "For a source that the stream remembers, put --name before it"
            )
    page_options = _page_options(args)
    names_a_remembered_source = page_options.keys() == {"name"} and args.file is None
    if not urls and not site_urls and not names_a_remembered_source:
        _refuse_flags(args, _PAGE_FLAGS + _OAUTH_FLAGS, needs="a URL or --site")
    if not any(map(is_file_url, urls + site_urls)):
        _refuse_flags(args, _FOLDER_FLAGS, needs="a folder")
        if not site_urls:
            _refuse_flags(args, _SITE_FLAGS, needs="--site URL or a folder")
    if not urls and not site_urls:
        if not names_a_remembered_source:
            return []
        name = page_options["name"]
        return [{"name": as_url(name) if is_written_as_path(name) else name}]

    site_options = page_options | {"discover": "auto"} | _given(args, _SITE_FLAGS)
    folder_options = site_options | _given(args, _FOLDER_FLAGS)

    def source(url: str, web_options: dict[str, Any]) -> dict[str, Any]:
        return {"url": url, **(folder_options if is_file_url(url) else web_options)}

    pages = [source(url, page_options) for url in urls]
    return pages + [source(url, site_options) for url in site_urls]


def _has_url(source: Any) -> bool:
    return not isinstance(source, dict) or "url" in source


def _refuse_flags(args: Namespace, flags: tuple[_Flag, ...], *, needs: str) -> None:
    for flag in flags:
        if flag.field in args:
            field = f"auth.{flag.field}" if flag in _OAUTH_FLAGS else flag.field
            raise InvalidRequest(
                f"{flag.name} needs {needs}; in a file, set `{field}` on the source"
            )


def _page_options(args: Namespace) -> dict[str, Any]:
    page = _given(args, _PAGE_FLAGS)
    if "headers" in page:
        page["headers"] = dict(map(_header, page["headers"]))
    oauth = _given(args, _OAUTH_FLAGS)
    if oauth:
        page["auth"] = {"type": "oauth2", **oauth}
    return page


def _given(args: Namespace, flags: tuple[_Flag, ...]) -> dict[str, Any]:
    return {flag.field: getattr(args, flag.field) for flag in flags if flag.field in args}


def _header(line: str) -> tuple[str, str]:
    name, colon, value = line.partition(":")
    if not colon:  # the line is not repeated, since it may be a credential
        raise InvalidRequest("--header needs a colon: write 'Name: value'")
    return name.strip(), value.strip()
