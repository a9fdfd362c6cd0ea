"""Search a mirror by words and vectors, best match first: text on a terminal, JSON Lines when piped.

deltasync search docs.db how to pin a version
deltasync search docs.db '"lock file"' --limit 3
"""

from argparse import ArgumentParser, Namespace

from deltasync.cli.exits import Exit
from deltasync.cli.options import add_row_format
from deltasync.cli.terminal import paint, print_json, safe_line, tell, wants_json_lines
from deltasync.errors import InvalidRequest

USES_STORE = False


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="TARGET",
        help="the SQLite file or postgresql:// URL that `deltasync mirror` keeps",
    )
    parser.add_argument(
        "words", nargs="+", metavar="WORD", help="any text; words in double quotes are a phrase"
    )
    parser.add_argument("--table", default="chunks", metavar="NAME", help="default: chunks")
    parser.add_argument(
        "--limit", type=int, default=10, metavar="N", help="the most results (default: 10)"
    )
    parser.add_argument(
        "--source", action="append", metavar="NAME", help="only this source; may be repeated"
    )
    parser.add_argument("--section", action="store_true", help="give each hit's whole section")
    parser.add_argument(
        "--words-only", action="store_true", help="leave out the vectors, and so need no model"
    )
    add_row_format(parser)


def execute(args: Namespace) -> Exit:
    from deltasync.mirror.search import MAX_HITS, SearchIndex

    if not 1 <= args.limit <= MAX_HITS:
        raise InvalidRequest(f"--limit: give a number from 1 to {MAX_HITS}")
    hits = SearchIndex(args.file, args.table).search(
        " ".join(args.words),
        limit=args.limit,
        source=args.source,
        section=args.section,
        words_only=args.words_only,
    )
    if wants_json_lines(args.format):
        for hit in hits:
            print_json(hit)
        return Exit.DONE
    for hit in hits:
        heading = " > ".join(hit.headings) or hit.title or hit.section_path or "(untitled)"
        print(paint(safe_line(heading), "bold"))
        print(paint(safe_line(hit.url), "cyan"))
        for line in (hit.section or hit.snippet).split("\n"):
            print(f"    {safe_line(line)}")
        print()
    if hits:
        tell(f"At cursor {hits[0].cursor}.")
    elif args.source:
        tell("Nothing matches. `deltasync status` lists the names that --source takes.")
    else:
        tell("Nothing matches.")
    return Exit.DONE
