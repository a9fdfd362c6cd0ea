"""List, replay or drop dead letters: work that a run could not do. Without --stream, those of every stream.

deltasync dlq list
deltasync dlq replay --max-cost-usd 1
deltasync dlq drop 3fa85f64c2d1
"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from deltasync.cli.exits import Exit
from deltasync.cli.options import add_run_options, connect, wait_option
from deltasync.cli.terminal import print_json, safe_line, tell
from deltasync.errors import InvalidRequest

if TYPE_CHECKING:
    from decimal import Decimal

    from deltasync.client.client import Client
    from deltasync.model.dead_letters import FiledLetter
    from deltasync.ops.dead_letters.replay import Replayed

ID_CHARS = 12


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("list", "replay", "drop"))
    parser.add_argument(
        "ids", nargs="*", metavar="ID", help="only these letters; the start of an id will do"
    )
    parser.add_argument(
        "--all", action="store_true", help="replay: parked letters too; drop: every letter"
    )
    parser.add_argument(
        "--max-cost-usd", metavar="USD", help="replay: the ceiling on all its runs together"
    )
    parser.add_argument(
        "--json", action="store_true", help="print JSON: a line for each letter, or each stream"
    )
    add_run_options(parser)


def execute(args: Namespace) -> Exit:
    if args.max_cost_usd is not None and args.action != "replay":
        raise InvalidRequest("--max-cost-usd is for `dlq replay`")
    if args.action == "drop" and bool(args.ids) == args.all:
        raise InvalidRequest("name the letters to drop, or else give --all")
    with connect(args) as client:
        letters = client.dead_letters(*args.ids, all_streams=not args.stream)
        if args.action == "list":
            return _list(letters, args)
        if args.action == "drop":
            return _drop(client, letters, args)
        return _replay(client, letters, args)


def _list(letters: "list[FiledLetter]", args: Namespace) -> Exit:
    for letter in letters:
        if args.json:
            print_json(letter)
        else:
            print(_describe(letter))
    if not letters:
        tell("There are no dead letters.")
    return Exit.DONE


def _describe(letter: "FiledLetter") -> str:
    subject = letter.url or letter.run_id
    lines = [
        f"{letter.id[:ID_CHARS]}  {letter.stream}  {letter.kind}  {subject}",
        f"{letter.reason}: {letter.last_error}",
        f"parked: {letter.parked}" if letter.parked else f"waiting, tries so far: {letter.tries}",
    ]
    return "\n    ".join(map(safe_line, lines))


def _drop(client: "Client", letters: "list[FiledLetter]", args: Namespace) -> Exit:
    dropped = client.drop_dead_letters(letters)
    if args.json:
        print(f'{{"dropped":{dropped}}}')
    else:
        print(f"Dropped {dropped:,} of {len(letters):,} letters.")
    return Exit.DONE


def _replay(client: "Client", letters: "list[FiledLetter]", args: Namespace) -> Exit:
    left_usd = _ceiling_usd(args)
    includes_parked = args.ids or args.all
    reports = []
    for stream in dict.fromkeys(letter.stream for letter in letters):
        in_stream = [letter for letter in letters if letter.stream == stream]
        report = client.replay_dead_letters(
            in_stream if includes_parked else None,
            max_cost_usd=left_usd,
            stream=stream,
            **wait_option(args),
        )
        reports.append(report)
        left_usd -= report.cost_usd + report.pledged_usd
        if args.json:
            print_json(report)
        else:
            print(safe_line(_summary(report, priced=args.max_cost_usd is not None)))
    if not letters:
        tell("There are no dead letters.")
    return _replay_exit(reports)


def _replay_exit(reports: "list[Replayed]") -> Exit:
    """Choose the exit status. A stream whose replay is still running counts as done."""
    ended = [report for report in reports if not report.pledged_usd]
    if any(report.stopped for report in ended):
        return Exit.NOT_DONE
    if any(report.waiting or report.parked for report in ended):
        return Exit.LOOK
    return Exit.DONE


def _ceiling_usd(args: Namespace) -> "Decimal":
    from deltasync.client.client import parse_ceiling
    from deltasync.model.base import NO_CEILING

    if args.stack and args.max_cost_usd is None:
        raise InvalidRequest("a deployed replay needs a ceiling: add --max-cost-usd 1.00")
    return parse_ceiling(NO_CEILING if args.max_cost_usd is None else args.max_cost_usd)


def _summary(report: "Replayed", priced: bool) -> str:
    counts = (
        f"{report.resolved:,} resolved, {report.outdated:,} outdated, "
        f"{report.waiting:,} waiting, {report.parked:,} parked"
    )
    cost = f", for ${report.cost_usd:f}" if priced else ""
    parts = [f"{report.stream}: {counts}{cost}"]
    parts += [run.message for run in report.runs if run.message and run.outcome != "busy"]
    parts += [f"started {run.run_id}" for run in report.runs if run.outcome == "running"]
    if report.stopped:
        parts.append(report.stopped)
    return "; ".join(parts)
