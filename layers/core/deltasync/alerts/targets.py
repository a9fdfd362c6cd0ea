"""Where alerts go. A target's address may hold a token, so no message quotes any part of it."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from typing import Protocol

import httpx

from deltasync.alerts.alert import Alert
from deltasync.alerts.webhook import Webhook, signing_keys
from deltasync.clock import Clock
from deltasync.errors import DeliveryFailed, InvalidRequest

SIGNING_KEYS = "DELTASYNC_WEBHOOK_SECRET"
COMMAND_TIMEOUT_S = 60
_STDERR = 2


class AlertTarget(Protocol):
    @property
    def kind(self) -> str:
        """A name for people, which holds nothing of the address."""

    def send(self, alert: Alert, message_id: str) -> None:
        """Delivers one alert. Raises DeliveryFailed unless the target has taken it."""


def address_of(given: str, environ: Mapping[str, str]) -> str:
    """Returns a target's address. `env:NAME` stands for a variable, which keeps a token off the command line."""
    if not given.startswith("env:"):
        return given.strip()
    address = environ.get(given.removeprefix("env:"), "").strip()
    if not address:
        raise InvalidRequest("the variable that `env:` names is not set, or is empty")
    return address


def target_at(address: str, environ: Mapping[str, str], clock: Clock) -> AlertTarget:
    if address.startswith("command:"):
        return CommandTarget(address.removeprefix("command:"))
    if address.lower().startswith(("http://", "https://")):
        return WebhookTarget(address, environ, clock)
    if "://" not in address:
        raise InvalidRequest(
            "write an http(s) URL, an Apprise URL such as slack://…, command:PROGRAM or env:NAME"
        )
    try:
        from deltasync.alerts.apprise_target import AppriseTarget
    except ImportError:
        raise InvalidRequest("this kind of URL needs Apprise: pip install 'apprise>=2.4'") from None
    return AppriseTarget(address)


class WebhookTarget:
    kind = "webhook"

    def __init__(self, url: str, environ: Mapping[str, str], clock: Clock) -> None:
        try:
            is_valid = bool(httpx.URL(url).host)
        except (httpx.InvalidURL, ValueError):
            is_valid = False
        if not is_valid:
            raise InvalidRequest("the webhook's URL needs a valid host and port")
        is_signed = SIGNING_KEYS in environ
        keys = signing_keys(environ[SIGNING_KEYS].split(), SIGNING_KEYS) if is_signed else []
        self._webhook = Webhook(url, keys, clock, trust_env=True)

    def send(self, alert: Alert, message_id: str) -> None:
        self._webhook.post(alert.payload() | {"id": message_id}, message_id)


class CommandTarget:
    """A program that reads an alert as one line of JSON. No shell runs, and no fetched text is an argument."""

    kind = "command"

    def __init__(self, command: str) -> None:
        try:
            self._words = shlex.split(command)
        except ValueError:
            raise InvalidRequest("the command has a quote that is not closed") from None
        if not self._words or not shutil.which(self._words[0]):
            raise InvalidRequest(
                "the command's program is not on the PATH, or is not executable: a script in this folder needs ./"
            )

    def send(self, alert: Alert, message_id: str) -> None:
        line = json.dumps(alert.payload() | {"id": message_id}) + "\n"
        try:
            # Standard output is kept for data, such as that of `sync --json`.
            done = subprocess.run(
                self._words, input=line.encode(), stdout=_STDERR, timeout=COMMAND_TIMEOUT_S
            )
        except subprocess.TimeoutExpired:
            raise DeliveryFailed(f"the command was stopped after {COMMAND_TIMEOUT_S} s") from None
        except OSError as error:
            raise DeliveryFailed(f"the command could not be started ({error.strerror})") from None
        if done.returncode:
            raise DeliveryFailed(f"the command ended with status {done.returncode}")
