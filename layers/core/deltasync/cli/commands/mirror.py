"""Keep a table in SQLite or PostgreSQL equal to the stream. It is safe to stop at any moment, and to run twice.

deltasync mirror docs.db
deltasync mirror docs.db --embed
deltasync mirror postgresql://app@localhost/app --follow
"""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from deltasync.cli.exits import Exit
from deltasync.cli.options import connect
from deltasync.cli.progress import progress_bar
from deltasync.cli.terminal import tell
from deltasync.errors import InvalidRequest
from deltasync.mirror.embed.models import DEFAULT_MODEL

if TYPE_CHECKING:
    from deltasync.mirror.embed.update import IndexUpdate, Progress


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="a SQLite file, or a postgresql:// URL")
    # Extra words are caught here, since argparse would print them, password and all.
    parser.add_argument("surplus", nargs="*", default=[], help=SUPPRESS)
    parser.add_argument("--table", default="chunks", metavar="NAME", help="default: chunks")
    parser.add_argument(
        "--embed",
        nargs="?",
        const=True,
        default=False,
        metavar="MODEL",
        help="also keep vectors, from now on: an ONNX model's Hugging Face name or folder, or openai:NAME "
        f"with OPENAI_BASE_URL and OPENAI_API_KEY (default: {DEFAULT_MODEL})",
    )
    parser.add_argument(
        "--embed-window",
        type=int,
        metavar="TOKENS",
        help="longer text is embedded in parts (default: a local model's own; 512 for an endpoint)",
    )
    parser.add_argument("--follow", action="store_true", help="keep going, also through outages")
    parser.add_argument(
        "--poll-secs", type=float, default=5, metavar="N", help="the pause of --follow (default: 5)"
    )
    parser.add_argument(
        "--rebuild",
        action="store_true",
        help="load the table afresh from a snapshot; needed to change the model",
    )


def execute(args: Namespace) -> Exit:
    from deltasync.clock import Clock
    from deltasync.mirror.loop import follow
    from deltasync.mirror.search import SearchIndex

    if args.surplus:
        raise InvalidRequest("give one target, in quotes if it has spaces")
    if not 0 < args.poll_secs <= 86_400:
        raise InvalidRequest("--poll-secs: give a number above 0, and at most 86400")
    index = SearchIndex(args.target, args.table)
    printed_cursor = None
    with connect(args) as client:

        def update(rebuild: bool) -> None:
            nonlocal printed_cursor
            with _embedding_progress() as progress:
                done = index.update(
                    client,
                    embed=args.embed,
                    window_tokens=args.embed_window,
                    rebuild=rebuild,
                    progress=progress,
                )
            if done.cursor != printed_cursor or done.embedded or done.reused:
                _report(done)
            printed_cursor = done.cursor

        if args.follow:
            follow(update, rebuild=args.rebuild, poll_s=args.poll_secs, warn=tell, clock=Clock())
        update(args.rebuild)
    return Exit.DONE


@contextmanager
def _embedding_progress() -> Iterator["Progress"]:
    """Yield the function that shows progress. Its bar appears only once there is something to embed."""
    with ExitStack() as stack:
        open_bar = cache(lambda: stack.enter_context(progress_bar("Embedding", "chunks")))

        def show(done: int, total: int) -> None:
            draw = open_bar()
            if draw:
                draw(done, total)

        yield show


def _report(done: "IndexUpdate") -> None:
    line = f"At cursor {done.cursor}: {done.added:,} added, {done.removed:,} removed."
    if done.model:
        line += f" Texts: {done.embedded:,} embedded, {done.reused:,} reused."
    print(line, flush=True)
    if not done.cursor:
        tell("The stream has no commit yet. If you expected some, check --store and --stream.")
