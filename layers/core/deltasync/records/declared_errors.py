"""Telling whether a field beside the records says that the answer failed, in whole or in part."""

import re
from typing import Any

from deltasync.errors import SourceError
from deltasync.records.column_memory import fold
from deltasync.records.errors import excerpt, not_records
from deltasync.records.record import ERROR_FIELDS, Record

# Objects beside the records that describe the answer, and so may hold its error.
METADATA_FIELDS = ("meta", "metadata", "header", "responseheader", "status")

_MESSAGE_FIELDS = (
    *ERROR_FIELDS,
    *("errormessage", "errormessages", "errormsg", "errordescription", "errorcode"),
    *("errcode", "exception", "iserror", "haserror", "haserrors"),
)
_PARTIAL_FIELDS = ("partial", "partialresults", "incompleteresults", "timedout")
_OUTCOME_FIELDS = ("success", "ok", "status", "statuscode")
_FAILED_OUTCOME = re.compile(r"false|error|fail|failed|failure|partial|5\d\d|429")
_NO_ERROR = ("", "0", "200", "false", "null", "none", "no", "ok", "success", "no error")


def may_declare_error(name: str) -> bool:
    """Tell whether a field of this name is one in which servers report a failure."""
    return fold(name) in (*_MESSAGE_FIELDS, *_PARTIAL_FIELDS, *_OUTCOME_FIELDS)


def declares_error(name: str, value: Any) -> bool:
    """Tell whether a field reports a failure. `"errors": []`, `"error": null` and their like do not."""
    folded = fold(name)
    if folded in _OUTCOME_FIELDS:
        return bool(_FAILED_OUTCOME.fullmatch(str(value).lower()))
    if folded in _PARTIAL_FIELDS:
        return str(value).lower() in ("true", "1")
    return folded in _MESSAGE_FIELDS and _says_something(value)


def refuse_declared_errors(errors: dict[str, Any], record_count: int) -> None:
    """Raise SourceError if an answer declared errors, since it may then lack records or fields."""
    if not errors:
        return
    if not record_count:
        raise not_records(f"the server sent an error in place of records: {excerpt(errors)}")
    problem = f"the server sent an error beside its records: {excerpt(errors)}"
    fix = 'try again, or set onError: "ignore" in `records` if that field is only data'
    raise SourceError("partial_records", f"{problem}: {fix}", transient=True)


def refuse_error_row(row: Record) -> None:
    """Raise SourceError if a row with no key is an error report, such as ends a stream that broke off."""
    errors = {
        name: value
        for name, value in row.items()
        if fold(name) in _MESSAGE_FIELDS and _says_something(value)
    }
    refuse_declared_errors(errors, record_count=1)


def _says_something(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_says_something, value.values()))
    if isinstance(value, list):
        return bool(value)
    return str(value).strip().lower() not in _NO_ERROR
