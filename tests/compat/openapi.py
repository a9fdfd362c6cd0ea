"""Which differences between two OpenAPI documents break a program that was written for the first."""

import json
import re

_PROSE = {"description", "summary", "title", "example", "examples", "info", "tags"}
# The request's `op` chooses this reply, so a program gets a new kind only by sending a new `op`.
_REPLY_BY_OP = ("paths", "/sync", "post", "responses", "200")
_LIMIT = re.compile(r"(min|max|exclusiveM)\w+|pattern|enum|const")


def breaks(old, new):
    sent = _sent_schemas(new)
    return list(_compare(old, new, (), sent))


def _sent_schemas(document):
    """The names of the schemas that requests are made of."""
    bodies = [
        operation.get("requestBody")
        for path in document["paths"].values()
        for operation in path.values()
    ]
    names, pending = set(), [bodies]
    while pending:
        found = set(re.findall(r'#/components/schemas/([^"]+)', json.dumps(pending.pop()))) - names
        names |= found
        pending += [document["components"]["schemas"].get(name) for name in found]
    return names


def _compare(old, new, path, sent):
    caller_chooses = "parameters" in path or path[: len(_REPLY_BY_OP)] == _REPLY_BY_OP
    if caller_chooses and _gained_choices(old, new):
        if all(any(_compare_objects(old, new | choice, path, sent)) for choice in new["oneOf"]):
            yield f"{' '.join(path)}: no choice takes what it took"
    elif isinstance(old, dict) and isinstance(new, dict):
        yield from _compare_objects(old, new, path, sent)
    elif isinstance(old, list) and isinstance(new, list):
        for item in old:
            if all(any(_compare(item, other, path, sent)) for other in new):
                yield f"{' '.join(path)}: {json.dumps(item)[:200]} is gone or changed"
    elif old != new:
        yield f"{' '.join(path)}: {old!r} became {new!r}"


def _gained_choices(old, new):
    return isinstance(old, dict) and isinstance(new, dict) and "oneOf" in new.keys() - old.keys()


def _compare_objects(old, new, path, sent):
    where, holds_names = (
        " ".join(path),
        path[-1:] == ("properties",) and path[-2:-1] != ("properties",),
    )
    for key in old.keys() - (set() if holds_names else _PROSE):
        if key in new:
            yield from _compare(old[key], new[key], (*path, key), sent)
        else:
            yield f"{where}: {key} is gone"
    if not holds_names and {*sent, "parameters", "requestBody"}.intersection(path):
        yield from (
            f"{where}: {key} is a new limit"
            for key in new.keys() - old.keys()
            if _LIMIT.fullmatch(key)
        )
    if not holds_names and (more := _demands(new, path, sent) - _demands(old, path, sent)):
        yield f"{where}: a request now needs {sorted(more)}"


def _demands(node, path, sent):
    """An answer may promise more fields, but a request may not need more."""
    fields = node.get("required", ()) if sent.intersection(path) else ()
    return {
        *fields,
        *(
            parameter["name"]
            for parameter in node.get("parameters", ())
            if parameter.get("required")
        ),
    }
