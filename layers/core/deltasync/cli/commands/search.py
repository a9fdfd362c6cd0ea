"""Search a SQLite mirror, best match first: text on a terminal, JSON Lines when piped.

deltasync search docs.db how to pin a version
deltasync search docs.db '"lock file"' --limit 3
"""

from argparse import ArgumentParser, Namespace

from deltasync.cli.exits import Exit
from deltasync.cli.options import add_row_format
from deltasync.cli.terminal import paint, print_json, safe_line, tell, wants_json_lines
from deltasync.errors import InvalidRequest

USES_STORE = False
_MAX_HITS = 10_000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the file that `deltasync mirror` keeps")
    parser.add_argument(
        "words", nargs="+", metavar="WORD", help="any text; words in double quotes are a phrase"
    )
    parser.add_argument("--table", default="chunks", metavar="NAME", help="default: chunks")
    parser.add_argument(
        "--limit", type=int, default=10, metavar="N", help="the most results (default: 10)"
    )
    add_row_format(parser)


def execute(args: Namespace) -> Exit:
    from deltasync.mirror.search import search
    from deltasync.mirror.targets import sqlite_path

    if not 1 <= args.limit <= _MAX_HITS:
        raise InvalidRequest(f"--limit: give a number from 1 to {_MAX_HITS}")
    path = sqlite_path(
        args.file, "give the path of a SQLite mirror; in PostgreSQL, query the `search` column"
    )
    hits = search(path, args.table, " ".join(args.words), args.limit)
    if wants_json_lines(args.format):
        for hit in hits:
            print_json(hit)
        return Exit.DONE
    for hit in hits:
        heading = " > ".join(hit.headings) or hit.title or hit.section_path or "(untitled)"
        print(paint(safe_line(heading), "bold"))
        print(f"{paint(safe_line(hit.url), 'cyan')}\n    {safe_line(hit.snippet)}\n")
    if not hits:
        tell("Nothing matches.")
    return Exit.DONE
