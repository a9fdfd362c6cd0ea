"""Templates. Every value that one prints is escaped, and has its hidden characters spelled out."""

import re
from functools import cache, partial
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from deltasync.delta.change_lines import ABSENT
from deltasync.delta.excerpts import shortened
from deltasync.delta.word_diff import Span
from deltasync.identity.ids import key_text
from deltasync.model.escape import visible
from deltasync.web import wording
from deltasync.web.inline import runs_of_kind, styled_line
from deltasync.web.layout import CONTEXT_CHARS, lay_out
from deltasync.web.place import ServedPlace

MAX_SHOWN_CHARS = 20_000
# Right-to-left text is full of these marks. Unlike overrides, they cannot turn a word round.
_DIRECTION_MARKS = "\u061c\u200e\u200f"
_BETWEEN_MARKS = re.compile(f"[^{_DIRECTION_MARKS}]+")


def page(name: str, place: ServedPlace, stream: str, /, **values: Any) -> str:
    return (
        _environment()
        .get_template(f"{name}.html")
        .render(
            values,
            screen=name,
            place=place,
            stream=stream,
            link=partial(_link, stream),
            command=partial(place.command, stream),
        )
    )


@cache
def stylesheet() -> str:
    return files("deltasync.web").joinpath("style.css").read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("deltasync.web"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        ABSENT=ABSENT, EVENT_WORDS=wording.EVENT_WORDS, RUN_WORDS=wording.RUN_WORDS
    )
    environment.filters.update(
        number="{:,}".format,
        plural=wording.plural,
        when=wording.when,
        sentence=wording.sentence,
        failure_sentence=wording.failure_sentence,
        hold_sentence=wording.hold_sentence,
        field_value=wording.field_value,
        record_preview=wording.record_preview,
        key_text=key_text,
        lay_out=lay_out,
        runs_of_kind=runs_of_kind,
        shortened=partial(shortened, context_chars=CONTEXT_CHARS),
        styled=lambda message: styled_line([Span("same", message)]),
        visible=visible,
    )
    return environment


def _printable(value: object) -> object:
    """Cut a long string short, and spell out its hidden characters."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    shown = _BETWEEN_MARKS.sub(lambda found: visible(found[0]), value[:MAX_SHOWN_CHARS])
    more_chars = len(value) - MAX_SHOWN_CHARS
    if more_chars > 0:
        return f"{shown} [… {wording.plural(more_chars, 'more character')}]"
    # A change of marks alone would otherwise look like nothing.
    return shown if shown.strip(_DIRECTION_MARKS) else visible(shown)


def _link(stream: str, path: str, /, **query: object) -> str:
    """Return the address of a screen of this stream. Parameters with no value are left out."""
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode({'stream': stream} | given)}"
