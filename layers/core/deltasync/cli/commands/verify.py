"""Check a stream's hashes, its sequence of cursors, and its state against its log, and name what is damaged.

It reads the whole stream and changes nothing. The exit status is 1 if anything is damaged.
"""

from argparse import ArgumentParser, Namespace

from deltasync.cli.exits import Exit
from deltasync.cli.options import connect
from deltasync.cli.terminal import print_json, safe_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")


def execute(args: Namespace) -> Exit:
    with connect(args) as client:
        verdict = client.verify()
    if args.json:
        print_json(verdict)
    elif verdict.damage:
        print("\n".join(map(safe_line, verdict.damage)))
        print(f"The stream {verdict.stream} is damaged in {verdict.damage_count:,} place(s).")
        if all(fault.startswith("state:") for fault in verdict.damage):
            print("Its log is whole, so `deltasync repair` can rebuild the state.")
    else:
        figures = f"{verdict.cursor:,} commit(s), {verdict.rows:,} row(s), {verdict.live:,} live"
        print(f"The stream {verdict.stream} is valid: {figures}.")
    return Exit.NOT_DONE if verdict.damage else Exit.DONE
