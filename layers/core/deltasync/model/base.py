"""What all contracts share: JSON spelling, money, and strict input."""

import difflib
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from deltasync.errors import InvalidRequest

MAX_PROBLEMS = 10
MAX_TEXT_CHARS = 100_000
MAX_NUMBER = 10**12
NO_CEILING = "999999999999"  # the `maxCostUsd` of an embedded sync that gives none


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        populate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        defer_build=True,
    )

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def _float_as_written(amount: Any) -> Any:
    """Take a float for the digits that were written, not for its binary value."""
    return repr(amount) if isinstance(amount, float) else amount


def _without_exponent(amount: Decimal) -> str:
    return format(amount.normalize() + 0, "f")


_DIGITS = r"^[0-9]{1,12}(\.[0-9]{1,12})?$"

Money = Annotated[
    Decimal,
    Field(ge=0, lt=10**12, decimal_places=12, allow_inf_nan=False),
    BeforeValidator(_float_as_written),
    PlainSerializer(_without_exponent, return_type=str, when_used="json"),
    WithJsonSchema(
        {"anyOf": [{"type": "string", "pattern": _DIGITS}, {"type": "number", "minimum": 0}]},
        "validation",
    ),
]
Cost = Annotated[Decimal, PlainSerializer(_without_exponent, return_type=str, when_used="json")]


class Input(Model):
    """Refuses what it does not know, in words that name the field and the fix."""

    # A bound on strings also makes pydantic decode them, which refuses lone surrogates.
    model_config = ConfigDict(extra="forbid", str_max_length=MAX_TEXT_CHARS)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, data: Any) -> Any:
        if isinstance(data, dict):
            fields = cls.model_fields
            for name in data:
                if name in fields:
                    continue
                known = [field.alias or own_name for own_name, field in fields.items()]
                if name not in known:
                    raise ValueError(f"unknown field {name!r}: {_suggest(str(name), known)}")
        return data

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate JSON-like data. Raises InvalidRequest."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InvalidRequest("; ".join(map(_describe, error.errors()[:MAX_PROBLEMS]))) from None

    def as_given(self) -> dict[str, Any]:
        """Return the JSON form without defaults, so that equal meanings compare equal when fields are added later."""
        return self.model_dump(mode="json", exclude_defaults=True)


def _suggest(name: str, known: list[str]) -> str:
    by_lowercase = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), by_lowercase, n=1, cutoff=0.5)
    if nearest:
        return f"did you mean {by_lowercase[nearest[0]]!r}?"
    return f"the fields are {', '.join(known)}"


def _describe(problem: ErrorDetails) -> str:
    steps = [f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]]
    place = "".join(steps).lstrip(".")
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "tuple_type":
        message = "must be a list, even of one item"
    elif problem["type"] == "string_unicode":
        message = "must be valid Unicode: check the encoding that it was written in"
    elif problem["type"] == "model_type":
        message = "must be an object with named fields"
    return f"{place or 'request'}: {message}"
