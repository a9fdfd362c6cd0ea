"""The flags for the operator's network settings, which are no part of a request."""

import os
from argparse import SUPPRESS, Action, ArgumentParser, Namespace

from deltasync.errors import InvalidRequest

_STACK_PARAMETERS = {"proxy": "ProxyUrl", "contact": "Contact"}


class _SetVariable(Action):
    """Sets the environment variable that a flag stands for, which is where the engine looks."""

    def __call__(
        self, parser: ArgumentParser, args: Namespace, value: object, flag: str | None = None
    ) -> None:
        setattr(args, self.dest, value)
        os.environ[f"DELTASYNC_{self.dest.upper()}"] = str(value)


def add_network_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the network, without --stack", argument_default=SUPPRESS)
    group.add_argument(
        "--proxy",
        action=_SetVariable,
        metavar="URL",
        help="an HTTP proxy (default: $DELTASYNC_PROXY)",
    )
    group.add_argument(
        "--contact",
        action=_SetVariable,
        metavar="ADDRESS",
        help="a URL or email address for the User-Agent (default: $DELTASYNC_CONTACT)",
    )


def refuse_network_flags(args: Namespace) -> None:
    """Refuse these flags in a command for a stack, which has settings of its own."""
    for name, parameter in _STACK_PARAMETERS.items():
        if name in args:
            raise InvalidRequest(f"--{name} cannot go with --stack: set the stack's {parameter}")
