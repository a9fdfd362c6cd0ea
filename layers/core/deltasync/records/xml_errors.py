"""Collecting the errors that XML declares beside its records."""

from collections.abc import Collection
from typing import Any

from deltasync.records.column_memory import fold
from deltasync.records.declared_errors import METADATA_FIELDS, declares_error, may_declare_error


class XmlErrors:
    """Is told of every element outside the records. `above_records` are the paths that lead to those."""

    def __init__(self, above_records: Collection[str]) -> None:
        self.found: dict[str, Any] = {}  # by path
        self._above_records = above_records
        self._report_path: str | None = None  # of the open element that may be an error report

    def start(self, path: str, attributes: dict[str, Any]) -> None:
        parent, _, name = path.rpartition(".")
        if parent == self._report_path and self._is_envelope(parent):
            self._report_path = None  # A `status` with children is metadata, and not one value.
        is_above_records = not parent or path in self._above_records
        is_report = not is_above_records and may_declare_error(name) and self._is_envelope(parent)
        if is_report and self._report_path is None:
            self._report_path = path
        for attribute, value in attributes.items():
            if not self._is_envelope(path):
                self.text(value)
            elif declares_error(attribute.removeprefix("@"), value):
                self.found[f"{path}.{attribute}"] = value

    def text(self, text: str) -> None:
        """Take in a text or an attribute's value, which counts if it is inside a report."""
        path = self._report_path
        if path and declares_error(path.rpartition(".")[2], text.strip()):
            self.found.setdefault(path, text.strip())

    def end(self, path: str) -> None:
        if path == self._report_path:
            self._report_path = None

    def _is_envelope(self, path: str) -> bool:
        """Tell whether an element describes the whole answer."""
        parent, _, name = path.rpartition(".")
        if not parent or path in self._above_records:
            return True
        return fold(name) in METADATA_FIELDS and self._is_envelope(parent)
