"""Random records, written by the standard library in each format, read back as they were."""

import csv
import gzip
import io
import json
from xml.etree import ElementTree

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.records import zipped

seeded = settings(
    max_examples=100,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
marks = st.sampled_from([*",;|\t\"'\n<>&[]{}\\ ", "]]>", "id", "é", "語", "\U0001f600"])
cells = st.lists(marks | st.text("abc012", max_size=3), max_size=6).map(
    lambda parts: "".join(parts).strip()
)
tables = st.lists(st.fixed_dictionaries({"name": cells, "note": cells}), min_size=1, max_size=6)
leaves = st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats(-1e15, 1e15) | cells
values = st.recursive(
    leaves, lambda inner: st.lists(inner) | st.dictionaries(cells, inner), max_leaves=8
)
packings = st.sampled_from([bytes, gzip.compress, lambda body: zipped({"data": body})])
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])


def with_ids(records):
    return [{"id": f"{number:03}", **record} for number, record in enumerate(records)]


@seeded
@given(
    tables,
    st.sampled_from(",;|\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    encodings,
    packings,
)
def test_delimited(read, table, delimiter, ending, quote_all, encoding, pack):
    records, text = with_ids(table), io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    writer = csv.DictWriter(
        text, records[0], delimiter=delimiter, lineterminator=ending, quoting=quoting
    )
    writer.writeheader()
    writer.writerows(records)
    assert read(pack(text.getvalue().encode(encoding))) == records


@seeded
@given(
    st.lists(values, min_size=1, max_size=4),
    st.sampled_from(["array", "nested", "lines"]),
    encodings,
    packings,
)
def test_json(read, contents, shape, encoding, pack):
    records = with_ids({"value": value} for value in contents)
    text = {
        "array": json.dumps(records, ensure_ascii=False),
        "nested": json.dumps(
            {"before": contents, "data": {"items": records}, "after": contents}, indent=1
        ),
        "lines": "\n".join(map(json.dumps, records)),
    }[shape]
    assert (
        read(pack(text.encode(encoding)), path="data.items" if shape == "nested" else None)
        == records
    )


@seeded
@given(tables, st.booleans(), st.sampled_from(["utf-8", "utf-16", "iso-8859-1"]), packings)
def test_xml(read, table, indented, encoding, pack):
    records, root = (
        with_ids({name: f"({cell})" for name, cell in row.items()} for row in table),
        ElementTree.Element("l"),
    )
    for record in records:
        element = ElementTree.SubElement(root, "e")
        for name, cell in record.items():
            ElementTree.SubElement(element, name).text = cell
    if indented:
        ElementTree.indent(root)
    assert read(pack(ElementTree.tostring(root, encoding)), path="l.e") == records
