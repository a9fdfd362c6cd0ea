"""Sending alerts to the targets of a command line. A target that is down holds up no other."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from deltasync.alerts.alert import counted
from deltasync.alerts.filters import AlertFilter
from deltasync.alerts.notifier import Notifier
from deltasync.cli.terminal import tell
from deltasync.client.client import Client
from deltasync.errors import DeliveryFailed, InvalidRequest, StoreUnavailable

_RETRY_BASE_S = 5
_RETRY_CAP_S = 300
_MAX_DOUBLINGS = 10


@dataclass
class _Recipient:
    name: str  # by its place on the command line, since its address may hold a token
    notifier: Notifier
    has_unchecked_filter: bool = False
    printed_cursor: int | None = None
    failures: int = 0  # in a row
    due_s: float = float("-inf")


class Recipients:
    """The targets of one command. `say` gets a line for each that moved on or was sent something."""

    def __init__(
        self, client: Client, targets: Sequence[str], args: Namespace, say: Callable[[str], None]
    ) -> None:
        self._client = client
        self._say = say
        self._wanted = AlertFilter.parse(
            args.alert_events, args.alert_sources, args.alert_fields, args.alert_thresholds
        )
        self._recipients = []
        for place, target in enumerate(targets, 1):
            try:
                notifier = client.notifier(target, self._wanted, trouble=args.alert_trouble)
            except InvalidRequest as error:
                raise InvalidRequest(f"target {place}: {error}") from None
            self._recipients.append(_Recipient(f"Target {place} ({notifier.kind})", notifier))

    def subscribe(self, after: str | None = None) -> None:
        for recipient in self._recipients:
            recipient.has_unchecked_filter = recipient.notifier.subscribe(after)

    def send(self) -> bool:
        """Send all that is due, and return whether every target took it."""
        taken = [self._send(recipient) for recipient in self._recipients]
        return all(taken)

    def follow(self, poll_s: float) -> NoReturn:
        """Send for ever. A target that fails is tried again with backoff."""
        clock = self._client.clock
        while True:
            for recipient in self._recipients:
                if clock.monotonic() >= recipient.due_s and not self._send(recipient):
                    doublings = min(recipient.failures, _MAX_DOUBLINGS)
                    wait_s = clock.backoff_s(doublings, _RETRY_BASE_S, _RETRY_CAP_S)
                    recipient.due_s = clock.monotonic() + wait_s
            clock.sleep(poll_s)

    def _send(self, recipient: _Recipient) -> bool:
        notifier = recipient.notifier
        sent_before = notifier.sent
        try:
            if recipient.has_unchecked_filter:
                self._warn_of_unknown_names(notifier)
            cursor = notifier.catch_up()
        except (DeliveryFailed, StoreUnavailable) as error:
            recipient.failures += 1
            tell(f"{recipient.name}: {error}. Its alerts are kept for the next try.")
            return False
        recipient.failures = 0
        sent = notifier.sent - sent_before
        if sent or cursor != recipient.printed_cursor:
            self._say(f"{recipient.name} is at cursor {cursor}: {counted(sent, 'alert')} sent.")
        recipient.printed_cursor = cursor
        return True

    def _warn_of_unknown_names(self, notifier: Notifier) -> None:
        """A mistyped name would silence the alerts for good. It is no error, since it may yet come."""
        for source in sorted(self._wanted.sources):
            try:
                self._client.check_source(source)
            except InvalidRequest as error:
                tell(f"deltasync: {error}")
        for field in notifier.unknown_fields():
            tell(f"deltasync: no record was found with the field {field!r}: check its spelling")
        for recipient in self._recipients:  # they share the filter
            recipient.has_unchecked_filter = False
