"""Print the stream's status, last cursor, seconds since its last change and check, and counts of troubled sources."""

from argparse import ArgumentParser, Namespace

from deltasync.cli.exits import Exit
from deltasync.cli.options import connect
from deltasync.cli.terminal import print_json


def configure(parser: ArgumentParser) -> None:
    """Add nothing: it has only the options that every command has."""


def execute(args: Namespace) -> Exit:
    with connect(args) as client:
        print_json(client.health())
    return Exit.DONE
