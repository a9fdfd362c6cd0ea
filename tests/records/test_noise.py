"""What is no change to a record, and what must not pass for none."""

import pytest

from tests.support.records import keyed, numbered


def changes(row):
    return row.to_json().get("changes")


def xml(*entries):
    return "<l>" + "".join(f"<e><id>{n}</id>{each}</e>" for n, each in enumerate(entries)) + "</l>"


SAME = {
    "space": ([{"id": 1, "a": "Ann Lee"}], [{"id": 1, "a": " Ann\u00a0\r\n\tLee "}], {}),
    "form": ([{"id": 1, "a": {"b": ["Jos\u00e9"]}}], [{"id": 1, "a": {"b": ["Jose\u0301"]}}], {}),
    "key": ([{"id": "Jos\u00e9 R"}], [{"id": "Jose\u0301  R "}], {}),
    "order": ([{"id": 1, "a": ["x", "y"]}], [{"id": 1, "a": ["x", " y"]}], {"unordered": ["a"]}),
    "group": ("id,a\n1,x a\n1,x b\n", "id,a\n1,x a\n1,x  b\n", {"duplicates": "group"}),
    "empty element": (xml("<a/>", ""), xml("", "<a> </a>"), {}),
    "empty parent": (xml("<a><b/></a>", "<akas/>"), xml("", "<akas><aka/></akas>"), {}),
    "empty attribute": (xml("<a>x</a>"), xml('<a lang="">x</a>'), {}),
    "empty sibling": (xml("<a>x</a>"), xml("<a>x</a><a/>"), {}),
}


@pytest.mark.parametrize("case", SAME)
def test_another_spelling_is_a_change_only_if_exact(site, engine, case):
    before, after, options = SAME[case]
    loose = keyed(site.put("/loose", before), **options)
    exact = keyed(site.put("/exact", before), exact=True, **options)
    engine.sync(loose, exact)
    site.put("/loose", after)
    site.put("/exact", after)
    run = engine.sync(loose, exact)
    assert {row.source for row in run.rows} == {exact["url"]}
    assert (run.holds, run.reasons, engine.sync(loose, exact, force=True).rows) == ([], [], [])


@pytest.mark.parametrize(
    ("before", "after"), [("a b", "ab"), ("m\u00b2", "m2"), ("", None), (1, True)]
)
def test_these_are_changes(site, engine, before, after):
    engine.sync(keyed(site.put("/d", [{"id": 1, "a": before}])))
    assert engine.sync(keyed(site.put("/d", [{"id": 1, "a": after}]))).events == {"UPDATED": 1}


def test_a_real_change_leaves_out_the_noise_beside_it(site, engine):
    engine.sync(keyed(site.put("/d", xml("<s>on hold</s><n>1</n><x/>")), status=["s", "x"]))
    run = engine.sync(keyed(site.put("/d", xml("<s>on  hold</s><n>2</n>")), status=["s", "x"]))
    assert run.events == {"UPDATED": 1}
    assert changes(run.rows[0]) == [{"path": "n", "before": "1", "after": "2"}]


def test_a_record_keeps_its_path_when_its_key_is_respelled(site, engine):
    engine.sync(keyed(site.put("/d", [{"id": "A B", "n": 1}])))
    for number in (2, 3):
        row, _ = engine.sync(keyed(site.put("/d", [{"id": "A  B", "n": number}]))).rows
        assert (row.event, row.section_path, len(row.changes)) == ("UPDATED", '["A B"]', 1)


def test_new_options_leave_a_respelled_record_alone_until_they_are_exact(site, engine):
    engine.sync(keyed(site.put("/d", [{"id": 1, "a": "x y"}])))
    url = site.put("/d", [{"id": 1, "a": "x  y"}])
    assert engine.sync(keyed(url)).rows == engine.sync(keyed(url, label=["a"])).rows == []
    assert {row.cause for row in engine.sync(keyed(url, exact=True)).rows} == {"reread"}


@pytest.mark.parametrize("paginate", [None, {"type": "link"}])
@pytest.mark.parametrize("options", [{}, {"duplicates": "group"}])
def test_the_last_digit_of_a_long_decimal_is_seen(site, engine, paginate, options):
    def publish(number):
        url = site.put("/d", f'[{{"id": 1, "n": {number}}}]')
        return engine.sync(keyed(url, paginate=paginate, **options)).rows

    publish("1234567890123456789.01")
    assert publish("1234567890123456789.0100") == []
    row, _ = publish("1234567890123456789.02")
    (change,) = row.changes[0].items[0].changes if options else row.changes
    assert '"n":1234567890123456789.02' in row.text
    assert (change.before, change.after) == ("1234567890123456789.01", "1234567890123456789.02")


def test_a_decimal_that_was_stored_rounded_is_a_reread(site, engine, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("deltasync.records.RULES_VERSION", 1)
        engine.sync(keyed(site.put("/d", '[{"id": 1, "n": 0.12345678901234568}]')))
    run = engine.sync(keyed(site.put("/d", '[{"id": 1, "n": 0.1234567890123456789}]')))
    assert {row.cause for row in run.rows} == {"reread"}


@pytest.mark.parametrize("option", ["watch", "status"])
@pytest.mark.parametrize("more", [{}, {"duplicates": "group"}, {"mode": "window"}])
def test_a_field_that_vanishes_is_held_on_every_run(site, engine, option, more):
    options = {option: ["offer.price"], **more}
    engine.sync(keyed(site.put("/d", numbered(3, offer={"price": 5})), **options))
    source = keyed(site.put("/d", numbered(3, offer={"unitPrice": 9})), **options)
    for _ in range(2):
        run = engine.sync(source)
        (hold,) = run.result.held
        assert (run.rows, hold.count, run.result.notices) == ([], 3, [])
        assert "'offer.price' (the nearest is 'offer.unitPrice')" in hold.message
    assert sum(engine.sync(source, force=True).events.values()) == 3
    run = engine.sync(source)
    assert (run.holds, [notice.kind for notice in run.result.notices]) == ([], ["unknown_field"])


def test_the_text_of_an_element_with_attributes_is_held_when_it_vanishes(site, engine):
    engine.sync(keyed(site.put("/d", xml('<fee in="EUR">5</fee>')), watch="fee.#text"))
    run = engine.sync(keyed(site.put("/d", xml('<cost in="EUR">9</cost>')), watch="fee.#text"))
    assert (run.rows, run.holds) == ([], ["removals"])


@pytest.mark.parametrize(("option", "event"), [("watch", "UPDATED"), ("status", "STATUS_CHANGE")])
def test_correcting_the_option_ends_the_hold(site, engine, option, event):
    engine.sync(keyed(site.put("/d", numbered(3, a={"state": "on"})), **{option: "a.state"}))
    url = site.put("/d", [*numbered(2, a={"phase": "on"}), {"id": 2, "a": {"phase": "off"}}])
    assert engine.sync(keyed(url, **{option: "a.state"})).holds == ["removals"]
    run = engine.sync(keyed(url, **{option: "a.phase"}))
    real = [(row.event, row.record["id"]) for row in run.rows if not row.cause and not row.deleted]
    assert (real, run.holds) == ([(event, 2)], [])


@pytest.mark.parametrize("option", ["watch", "status", "label"])
def test_a_field_that_never_was_gets_a_notice_on_every_run(site, engine, option):
    records = [*numbered(300, price=1), {"id": 300, "rare": None}]
    source = keyed(site.put("/d", records), **{option: ["prise", "rare"]})
    for _ in range(2):
        run = engine.sync(source)
        (notice,) = run.result.notices
        assert (run.holds, notice.kind) == ([], "unknown_field")
        assert "'prise'" in notice.message and "'price'" in notice.message
    assert site.hits[-1][1] == 304


def test_a_header_that_lacks_a_watched_column_fails_with_the_nearest_name(site, engine):
    run = engine.sync(keyed(site.put("/d", "id,Unit Price,name\n1,5,A\n"), watch=["price"]))
    assert "the nearest is 'Unit Price'" in run.result.failures[0].message
