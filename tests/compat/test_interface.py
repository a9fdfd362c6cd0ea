"""Additions pass. Removals and changes fail."""

import copy

import pytest

from deltasync import Client
from tests.compat import interface
from tests.compat.freeze import FROZEN, OPENAPI, unannounced
from tests.compat.openapi import breaks
from tests.compat.stores import load


def lost(name, facts):
    return sorted(set(load(FROZEN / f"{name}.json")) - set(facts))


def test_the_public_python_names_stay():
    assert lost("python", interface.python_names()) == []


def test_the_commands_and_their_flags_stay():
    assert lost("commands", interface.commands()) == []


def test_the_http_api_stays():
    assert breaks(load(FROZEN / "openapi.json"), load(OPENAPI)) == []


def test_chunk_ids_change_only_with_the_version_of_the_rules():
    frozen, now = load(FROZEN / "chunk-ids.json"), interface.chunk_ids()
    assert unannounced(frozen, now) == []
    assert frozen == now, (
        "the rules have a new version, or there is a new sample: run `make freeze`"
    )


@pytest.mark.parametrize(
    ("chunk", "is_break"),
    [
        (lambda self, chunk_id, more=1: None, False),
        (lambda self, chunk_id, more: None, True),
        (lambda self, more=1, chunk_id=None: None, True),
        (lambda self, *, chunk_id: None, True),
        (lambda self, identity: None, True),
    ],
)
def test_a_changed_signature_is_told_from_an_addition(monkeypatch, chunk, is_break):
    chunk.__module__, chunk.__annotations__ = Client.__module__, Client.chunk.__annotations__
    monkeypatch.setattr(Client, "chunk", chunk)
    assert bool(lost("python", interface.python_names())) == is_break


@pytest.mark.parametrize(
    ("edit", "is_break"),
    [
        (lambda paths, schemas: paths.update({"/new": {}}), False),
        (
            lambda paths, schemas: schemas["Row"]["properties"].update(more={"type": "string"}),
            False,
        ),
        (lambda paths, schemas: schemas["Row"]["required"].append("more"), False),
        (lambda paths, schemas: schemas["Row"].update(description="Other words."), False),
        (
            lambda paths, schemas: paths["/changes"]["get"]["parameters"].append({"name": "more"}),
            False,
        ),
        (
            lambda paths, schemas: paths["/changes"]["get"]["parameters"].append(
                {"name": "x", "required": True}
            ),
            True,
        ),
        (lambda paths, schemas: paths["/changes"]["get"]["parameters"].pop(), True),
        (lambda paths, schemas: paths.pop("/changes"), True),
        (lambda paths, schemas: schemas["Row"]["properties"].pop("title"), True),
        (lambda paths, schemas: schemas["Row"]["properties"]["cursor"].update(type="string"), True),
        (lambda paths, schemas: schemas["Records"]["required"].append("path"), True),
        (lambda paths, schemas: schemas["Records"]["properties"]["watch"].update(minItems=1), True),
    ],
)
def test_a_changed_api_is_told_from_an_addition(edit, is_break):
    new = copy.deepcopy(old := load(FROZEN / "openapi.json"))
    edit(new["paths"], new["components"]["schemas"])
    assert bool(breaks(old, new)) == is_break
