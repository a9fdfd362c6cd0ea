"""Show each source's last check, last change and last error. Times are in UTC.

deltasync status
deltasync status --troubled --check
deltasync status --source-file > sources.yaml
"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING

from deltasync.cli.columns import print_list, short_time
from deltasync.cli.exits import Exit
from deltasync.cli.options import add_row_format, connect
from deltasync.cli.terminal import safe_line, tell
from deltasync.errors import InvalidRequest

if TYPE_CHECKING:
    from deltasync.model.status import SourceStatus

_HEADER = ("SOURCE", "HAS", "LAST CHECK", "LAST CHANGE", "OPTIONS", "STATE", "LAST ERROR OR HOLD")
_MAX_OPTIONS_CHARS = 60


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--troubled", action="store_true", help="only sources that fail, or have something held"
    )
    parser.add_argument(
        "--check", action="store_true", help="exit with status 3 if a source is in trouble"
    )
    parser.add_argument(
        "--source-file", action="store_true", help="print the sources as a file for `sync -f`"
    )
    add_row_format(parser)


def execute(args: Namespace) -> Exit:
    with connect(args) as client:
        sources = list(client.sources(troubled=args.troubled))
        # A job that runs in the wrong folder must not pass for ever.
        if args.check and not sources and not client.sources_page(limit=1).sources:
            raise InvalidRequest("this stream has no sources to check: see --store and --stream")

    status = Exit.DONE
    if args.source_file:
        status = _print_source_file(sources)
    else:
        if_empty = (
            "No source is in trouble."
            if args.troubled
            else "This stream has no sources: add one with `sync`."
        )
        print_list(sources, args.format, _HEADER, _cells, if_empty)
    is_troubled = any(_state(source) != "ok" for source in sources)
    return Exit.LOOK if args.check and is_troubled else status


def _print_source_file(sources: "Iterable[SourceStatus]") -> Exit:
    import yaml

    from deltasync.log.remembered import NOT_REMEMBERED

    remembered = []
    status = Exit.DONE
    for source in sources:
        if source.options is None:
            tell(safe_line(f"deltasync: {source.name} is left out, since {NOT_REMEMBERED}"))
            status = Exit.LOOK
        else:
            remembered.append(source.options)
    # All but printable ASCII is escaped, so the file is safe on a terminal and in any encoding.
    print(yaml.safe_dump({"sources": remembered}, sort_keys=False), end="")
    return status


def _options(source: "SourceStatus") -> str | None:
    """Describe a source's options on part of a line."""
    if source.options is None:
        return "not remembered"
    words = [
        f"{name}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in source.options.items()
        if name not in ("name", "url")
    ]
    text = " ".join(words)
    if len(text) > _MAX_OPTIONS_CHARS:
        return text[: _MAX_OPTIONS_CHARS - 3] + "..."
    return text or None


def _cells(source: "SourceStatus") -> list[object]:
    size = f"{source.records:,} record(s)" if source.records else f"{source.documents:,} page(s)"
    state = _state(source)
    error = (
        source.last_error and f"{source.last_error.reason} at {short_time(source.last_error.since)}"
    )
    if source.last_error and source.failing:
        error = f"{error}: {source.last_error.message}"
    remark = source.held if state == "held" else error
    return [
        source.name,
        size,
        short_time(source.last_check),
        short_time(source.last_change),
        _options(source),
        state,
        remark,
    ]


def _state(source: "SourceStatus") -> str:
    if source.failing:
        return "failing"
    return "held" if source.held else "ok"
