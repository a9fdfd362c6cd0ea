"""How the screens put counts, times, values and reasons."""

import json

from deltasync.delta.commit_diff import RecordDiff
from deltasync.identity.ids import key_text
from deltasync.sync.settle.guards.removals import ADVICE

PREVIEW_VALUES = 8
EVENT_WORDS = {
    "UPDATED": "updated",
    "STATUS_CHANGE": "changed in status",
    "NEW": "new",
    "REMOVED": "removed",
    "MOVED": "moved",
}
RUN_WORDS = {
    "running": "running",
    "committed": "committed",
    "unchanged": "no change",
    "dry_run": "dry run",
    "busy": "stream was busy",
    "budget_exceeded": "over its ceiling",
    "failed": "failed",
    "abandoned": "stopped",
}
_FAILURE_SENTENCES = {
    "connect": "Its server could not be reached.",
    "host_down": "Its server could not be reached.",
    "robots_unreachable": "Its server did not answer the request for robots.txt.",
    "dns": "Its host name was not found.",
    "tls": "No secure connection to its server could be made.",
    "timeout": "Its server did not answer in time.",
    "too_slow": "Its server did not answer in time.",
    "disconnected": "Its server broke the connection off.",
    "truncated": "Its server broke the connection off.",
}


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def when(moment: str | None) -> str:
    return f"{moment[:16].replace('T', ' ')} UTC" if moment else "never"


def sentence(message: str) -> str:
    """Make a sentence of a message, but leave a URL at its start as it is."""
    starts_with_word = message.partition(" ")[0].isalpha()
    text = message[:1].upper() + message[1:] if starts_with_word else message
    return text if text.endswith(".") else f"{text}."


def failure_sentence(reason: str) -> str:
    if reason.startswith("http_"):
        return f"Its server answered with status {reason.removeprefix('http_')}."
    return _FAILURE_SENTENCES.get(reason, "It could not be read.")


def hold_sentence(message: str) -> str:
    """Return what a hold is about. The screen gives the command in place of the usual advice."""
    return sentence(message.removesuffix(f". {ADVICE}"))


def field_value(shown: str, other_side: str | None) -> str:
    """Return a JSON string without its quotes, unless only those would tell it from the other side."""
    if not shown.startswith('"'):
        return shown
    text = str(json.loads(shown))
    needs_quotes = text == other_side or not text or text != text.strip()
    return shown if needs_quotes else text


def record_preview(record: RecordDiff) -> list[str]:
    """Return the first plain values of a record, but not those that its heading shows."""
    values = (record.row.record or {}).values()
    plain = [str(value) for value in values if type(value) in (str, int, float)]
    in_heading = ("", record.name, key_text(record.key))
    return [text for text in plain if text not in in_heading][:PREVIEW_VALUES]
