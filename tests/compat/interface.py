"""What programs rely on, as data that can be frozen and compared."""

import inspect
import re
from argparse import SUPPRESS, ArgumentParser
from dataclasses import replace
from importlib import import_module

import httpx
from pydantic import BaseModel

import deltasync
from deltasync import extract, records
from deltasync.cli.commands import COMMANDS
from deltasync.cli.exits import Exit
from deltasync.cli.options import add_place
from deltasync.mirror.vectors import VectorMirror
from deltasync.storage.memory import MemoryLog, MemoryObjects
from deltasync.storage.ports import Store
from tests.compat.stores import HERE, ORIGIN
from tests.support.engine import Engine
from tests.support.records import keyed

_DUNDERS = ("__init__", "__enter__", "__exit__")


def python_names():
    """One fact a line. A later release has at least these."""
    public = [*(getattr(deltasync, name) for name in deltasync.__all__), VectorMirror]
    return sorted({fact for kind in public for fact in _of_class(kind)})


def commands():
    facts = [f"exit status {status.name} is {status.value}" for status in Exit]
    for name in COMMANDS:
        module, parser = (
            import_module(f"deltasync.cli.commands.{name}"),
            ArgumentParser(add_help=False),
        )
        module.configure(parser)
        if getattr(module, "USES_STORE", True):
            add_place(parser)
        actions = [action for action in parser._actions if action.help != SUPPRESS]
        needed = [a for a in actions if a.required and a.nargs != "*"]
        facts.append(f"{name} needs {[a.option_strings or a.dest for a in needed]}")
        facts += [f"{name} {fact}" for action in actions for fact in _of_argument(action)]
    return sorted(facts)


def chunk_ids():
    """For each sample: the version of the rules that read it, and the section path of each id."""
    return {path.name: _chunks_of(path) for path in sorted((HERE / "samples").iterdir())}


def _of_class(kind):
    name = kind.__name__
    yield from (
        f"{name} is a {base.__name__}"
        for base in kind.__mro__
        if issubclass(base, Exception) and base != kind
    )
    if issubclass(kind, Exception):
        yield f"{name}.code is {kind.code}"
    if issubclass(kind, BaseModel):
        yield from (
            f"{name}.{field} is {about.alias} in JSON" for field, about in kind.model_fields.items()
        )
    for member in dir(kind):
        value = inspect.getattr_static(kind, member, None)
        function = value.fget if isinstance(value, property) else value
        is_ours = inspect.isfunction(function) and function.__module__.startswith("deltasync.")
        if is_ours and (member in _DUNDERS or not member.startswith("_")):
            facts = ["is a property"] if function is not value else _of_function(function)
            yield from (f"{name}.{member} {fact}" for fact in facts)


def _of_function(function):
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())[1:]
    yield f"needs {[p.name for p in parameters if p.default is p.empty and 'VAR' not in p.kind.name]}"
    yield f"returns {_spelled(inspect.formatannotation(signature.return_annotation))}"
    for position, parameter in enumerate(parameters):
        place = f" at {position}" if "POSITIONAL" in parameter.kind.name else ""
        yield f"takes {parameter.replace(annotation=parameter.empty)}{place}"


def _spelled(annotation):
    """Without module names, which are private."""
    return re.sub(r"\w+\.|'", "", annotation)


def _of_argument(action):
    shape = (
        "a switch"
        if action.nargs == 0
        else "repeatable"
        if "Append" in type(action).__name__
        else "a value"
    )
    for name in action.option_strings or [f"<{action.dest}>"]:
        yield f"{name} is {shape}"
        yield from (f"{name} may be {choice}" for choice in action.choices or ())
        if action.default and action.default != SUPPRESS:
            yield f"{name} defaults to {action.default}"


def _chunks_of(path):
    def answer(request):
        return httpx.Response(
            404 if request.url.path == "/robots.txt" else 200, content=path.read_bytes()
        )

    engine = Engine(Store(MemoryLog(), MemoryObjects()))
    engine.env = replace(engine.env, transport=httpx.MockTransport(answer))
    url, rules = f"{ORIGIN}/{path.name}", records if path.stem == "stock" else extract
    synced = engine.sync(keyed(url) if rules is records else url)
    assert synced.rows and not synced.reasons, synced.result
    ids = {row.chunk_id: row.section_path for row in synced.rows}
    return {"rules": rules.__name__, "version": rules.RULES_VERSION, "ids": ids}
