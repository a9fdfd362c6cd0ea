"""Copy every stream of an embedded store into a new or empty folder. It is safe beside syncs and `gc`.

The copy is a store of its own. To restore it, move the store's folder away and copy the backup to its place.

deltasync backup ../backups/monday
"""

import json
from argparse import ArgumentParser, Namespace

from deltasync.cli.exits import Exit
from deltasync.cli.options import connect
from deltasync.cli.terminal import safe_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DEST", help="a new or empty folder")
    parser.add_argument("--json", action="store_true", help="print what was copied as JSON")


def execute(args: Namespace) -> Exit:
    with connect(args) as client:
        done = client.backup(args.folder)
    if args.json:
        report = {"cursors": done.cursors, "objects": done.objects, "sizeBytes": done.size_bytes}
        print(json.dumps(report))
        return Exit.DONE
    for stream, cursor in done.cursors.items():
        print(f"{stream}: at cursor {cursor}")
    print(safe_line(f"Copied the log and {done.objects:,} object(s) to {args.folder}."))
    return Exit.DONE
