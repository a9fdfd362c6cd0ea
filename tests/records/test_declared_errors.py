"""An answer that declares an error removes nothing."""

import pytest

from deltasync.errors import SourceError
from tests.records.test_misreads import read

ROWS = '"rows": [{"id": "1"}]'
ROW = "<e><id>1</id></e>"
DECLARED = [
    (f'{{{ROWS}, "error": "a shard timed out"}}', "rows"),
    (f'{{"Errors": [{{}}], "data": {{{ROWS}}}}}', "data.rows"),
    (f'{{"data": {{{ROWS}, "success": false}}}}', "data.rows"),
    (f'{{{ROWS}, "meta": {{"error": {{"code": 503}}}}}}', "rows"),
    (f'{{{ROWS}, "incomplete_results": true}}', "rows"),
    (f'{{{ROWS}, "status": 503}}', "rows"),
    (f'{{"errcode": 45009, {ROWS}}}', "rows"),
    (f'{{{ROWS}, "isError": true}}', "rows"),
    ('{"1": {}, "errors": ["quota"]}', None),
    (f"<l><error>quota</error>{ROW}</l>", "l.e"),
    (f"<r><l>{ROW}</l><errors><error code='7'/></errors></r>", "r.l.e"),
    (f"<l status='error'>{ROW}</l>", "l.e"),
    (f"<l><header><success>false</success></header>{ROW}</l>", "l.e"),
    (f"<l>{ROW}<error>quota</error></l>", None),
]
NOT_DECLARED = [
    (f'{{{ROWS}, "errors": [], "error": null, "fault": false, "status": "ok"}}', "rows"),
    (f'{{{ROWS}, "error": {{"code": 0, "message": ""}}, "timed_out": false}}', "rows"),
    (f'{{"jobs": [{{"status": "failed", {ROWS}}}]}}', "jobs.rows"),
    ('{"errors": [{"id": "1", "error": "data"}]}', "errors"),
    (f'{{{ROWS}, "status": 200, "errcode": 0, "isError": false, "exception": null}}', "rows"),
    ('{"1": {}, "error": null}', None),
    (f"<l><errors count='0'> </errors><error>false</error>{ROW}</l>", "l.e"),
    (f"<l>{ROW}<errors/></l>", None),
    (f"<l><status old='false'><cached>false</cached></status>{ROW}</l>", "l.e"),
    ("<log><error><id>1</id></error></log>", None),
    ("<r><errors><error><id>1</id></error></errors></r>", "r.errors.error"),
]


@pytest.mark.parametrize(("text", "path"), DECLARED)
def test_an_error_beside_records_fails_unless_it_is_to_be_ignored(text, path):
    with pytest.raises(SourceError) as caught:
        read(text, path=path)
    assert caught.value.reason == "partial_records"
    assert read(text, path=path, onError="ignore") == [{"id": "1"}]


@pytest.mark.parametrize(("text", "path"), NOT_DECLARED)
def test_what_only_resembles_an_error_is_none(text, path):
    assert [record["id"] for record in read(text, path=path)] == ["1"]


def test_an_error_on_a_later_page_removes_nothing(engine, site):
    site.put("/r", {"rows": [{"id": 1}], "next": "/more"})
    site.put("/more", {"rows": [{"id": 2}, {"id": 3}]})
    source = {
        "url": site.url("/r"),
        "records": {"key": ["id"], "path": "rows"},
        "paginate": {"type": "url", "next": "next"},
    }
    assert engine.sync(source).events == {"NEW": 3}
    site.put("/more", {"rows": [{"id": 2}], "errors": ["a shard timed out"]})
    run = engine.sync(source)
    assert (run.rows, run.reasons) == ([], ["partial_records"])


def test_an_error_that_ends_a_stream_is_not_skipped_as_a_bad_row(engine, site):
    url = site.put("/r.jsonl", '{"id": 1}\n{"id": 2}\n{"note": "no key"}\n')
    source = {"url": url, "records": {"key": ["id"], "badRows": "skip"}}
    assert engine.sync(source).events == {"NEW": 2}
    site.put("/r.jsonl", '{"id": 1}\n{"error": "the cursor expired"}\n')
    run = engine.sync(source)
    assert (run.rows, run.reasons) == ([], ["partial_records"])
