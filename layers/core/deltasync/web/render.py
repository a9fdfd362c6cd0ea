"""Templates. Every value that one prints is escaped, and has its hidden characters spelled out."""

import json
from functools import cache, partial
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from deltasync.delta.change_lines import change_lines
from deltasync.model.escape import visible

MAX_SHOWN_CHARS = 20_000


def page(name: str, stream: str, **values: Any) -> str:
    template = _environment().get_template(f"{name}.html")
    return template.render(values, stream=stream, link=partial(_link, stream))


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
    environment.filters.update(
        number="{:,}".format,
        change_lines=change_lines,
        json=partial(json.dumps, ensure_ascii=False),
        when=lambda moment: f"{moment[:16].replace('T', ' ')} UTC" if moment else "never",
    )
    return environment


def _printable(value: object) -> object:
    """Cut a long string short, and spell out its hidden characters."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    shown = visible(value[:MAX_SHOWN_CHARS])
    more_chars = len(value) - MAX_SHOWN_CHARS
    if more_chars > 0:
        return f"{shown} [… {more_chars:,} more characters]"
    return shown


def _link(stream: str, path: str, /, **query: object) -> str:
    return f"{path}?{urlencode({'stream': stream} | query)}"
