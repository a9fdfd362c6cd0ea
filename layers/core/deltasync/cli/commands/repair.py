"""Rebuild a stream's lost or damaged state from its log. The rows and the cursor stay as they are.

It leaves a healthy stream alone. The exit status is 1 if damage remains, which only a backup can undo.
"""

from argparse import ArgumentParser, Namespace

from deltasync.cli.exits import Exit
from deltasync.cli.options import connect
from deltasync.cli.terminal import print_json, safe_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON")


def execute(args: Namespace) -> Exit:
    with connect(args) as client:
        repaired = client.repair()
    verdict = repaired.verdict
    figures = f"{verdict.cursor:,} commit(s), {verdict.live:,} live row(s)"
    if args.json:
        print_json(repaired)
    elif verdict.damage:
        print("\n".join(map(safe_line, verdict.damage)))
        print(f"The log of the stream {verdict.stream} is damaged: restore it from a backup.")
    elif repaired.rebuilt:
        print(f"The state of the stream {verdict.stream} was rebuilt: {figures}.")
    else:
        print(f"The stream {verdict.stream} needs no repair: {figures}.")
    return Exit.NOT_DONE if verdict.damage else Exit.DONE
