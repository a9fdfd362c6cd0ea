"""Delete what ended runs staged, and state that is no longer current. History is never deleted.

It is safe at any time, beside runs and readers. Without --stream, it does every stream of the store.
"""

import json
from argparse import ArgumentParser, Namespace

from deltasync.cli.exits import Exit
from deltasync.cli.options import connect


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="report what would go, and delete nothing"
    )
    parser.add_argument(
        "--drop-runs-days",
        type=float,
        metavar="N",
        help="also delete the records of runs that changed nothing and are over N days old",
    )
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each stream")


def execute(args: Namespace) -> Exit:
    with connect(args) as client:
        all_streams = [] if args.stream else client.streams()
        for stream in all_streams or [client.stream]:
            done = client.collect_garbage(
                stream=stream, dry_run=args.dry_run, drop_runs_days=args.drop_runs_days
            )
            if args.json:
                report = {
                    "stream": stream,
                    "dryRun": args.dry_run,
                    "objects": done.objects,
                    "sizeBytes": done.size_bytes,
                    "items": done.items,
                }
                print(json.dumps(report))
            else:
                verb = "would delete" if args.dry_run else "deleted"
                line = f"{stream}: {verb} {done.objects:,} object(s) of {done.size_bytes:,} bytes"
                if args.drop_runs_days is not None:
                    line += f", and {done.items:,} record(s) of runs and checks"
                print(line)
    return Exit.DONE
