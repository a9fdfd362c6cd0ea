"""List, replay or drop dead letters: work that a run could not do. Without --stream, those of every stream.

deltasync dlq list
deltasync dlq replay --max-cost-usd 1
deltasync dlq drop 3fa85f64c2d1
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

from deltasync.cli.exits import Exit
from deltasync.cli.options import add_run_options, connect
from deltasync.cli.terminal import print_json, safe_line, tell
from deltasync.errors import InvalidRequest

if TYPE_CHECKING:
    from decimal import Decimal

    from deltasync.client.backend import Backend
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
    from deltasync.client.client import backend_of
    from deltasync.log.head import streams
    from deltasync.ops.dead_letters.manage import find

    if args.max_cost_usd is not None and args.action != "replay":
        raise InvalidRequest("--max-cost-usd is for `dlq replay`")
    if args.action == "drop" and bool(args.ids) == args.all:
        raise InvalidRequest("name the letters to drop, or else give --all")
    actions: dict[str, Callable[[Backend, list[FiledLetter], Namespace], Exit]]
    actions = {"list": _list, "replay": _replay, "drop": _drop}
    with connect(args) as client:
        backend = backend_of(client)
        names = [client.stream] if args.stream else sorted({client.stream, *streams(backend.store)})
        return actions[args.action](backend, find(backend.store, names, args.ids), args)


def _list(backend: "Backend", letters: "list[FiledLetter]", args: Namespace) -> Exit:
    for letter in letters:
        if args.json:
            print_json(letter)
            continue
        standing = (
            f"parked: {letter.parked}"
            if letter.parked
            else f"waiting, tries so far: {letter.tries}"
        )
        title = (
            f"{letter.id[:ID_CHARS]}  {letter.stream}  {letter.kind}  {letter.url or letter.run_id}"
        )
        print(
            *map(safe_line, (title, f"{letter.reason}: {letter.last_error}", standing)),
            sep="\n    ",
        )
    if not letters:
        tell("There are no dead letters.")
    return Exit.DONE


def _drop(backend: "Backend", letters: "list[FiledLetter]", args: Namespace) -> Exit:
    from deltasync.ops.dead_letters.manage import drop

    dropped = drop(backend.store, letters)
    print(
        f'{{"dropped":{dropped}}}'
        if args.json
        else f"Dropped {dropped:,} of {len(letters):,} letters."
    )
    return Exit.DONE


def _replay(backend: "Backend", letters: "list[FiledLetter]", args: Namespace) -> Exit:
    from deltasync.client.client import DEFAULT_WAIT_S
    from deltasync.client.waiting import wait_for
    from deltasync.model.request import Request
    from deltasync.model.result import Result
    from deltasync.ops.dead_letters.replay import replay

    def start(request: Request) -> Result:
        return wait_for(
            backend.store, backend.start(request), 0 if args.no_wait else DEFAULT_WAIT_S
        )

    left_usd, reports = _ceiling_usd(args), []
    for stream in dict.fromkeys(letter.stream for letter in letters):
        ids = (
            {letter.id for letter in letters if letter.stream == stream}
            if args.ids or args.all
            else set()
        )
        reports.append(done := replay(backend.store, start, stream, left_usd, ids))
        left_usd -= done.cost_usd + done.pledged_usd
        print_json(done) if args.json else print(safe_line(_summary(done)))
    if not letters:
        tell("There are no dead letters.")
    if any(done.stopped and not done.pledged_usd for done in reports):
        return Exit.NOT_DONE
    return (
        Exit.LOOK
        if any((done.waiting or done.parked) and not done.pledged_usd for done in reports)
        else Exit.DONE
    )


def _ceiling_usd(args: Namespace) -> "Decimal":
    from decimal import Decimal

    from deltasync.client.client import NO_CEILING
    from deltasync.model.request import Request

    if args.stack and args.max_cost_usd is None:
        raise InvalidRequest("a deployed replay needs a ceiling: add --max-cost-usd 1.00")
    given = NO_CEILING if args.max_cost_usd is None else args.max_cost_usd
    return Request.parse({"op": "health", "maxCostUsd": given}).max_cost_usd or Decimal(0)


def _summary(done: "Replayed") -> str:
    counts = ", ".join(
        f"{getattr(done, name):,} {name}" for name in ("resolved", "outdated", "waiting", "parked")
    )
    problems = [run.message for run in done.runs if run.message and run.outcome != "busy"]
    started = [f"started {run.run_id}" for run in done.runs if run.outcome == "running"]
    notes = [*problems, *started, *filter(None, [done.stopped])]
    return "; ".join([f"{done.stream}: {counts}, for ${done.cost_usd:f}", *notes])
