import pytest

from deltasync.delta.text_diff import text_diff
from deltasync.web import layout, wording
from deltasync.web.layout import lay_out


def lines_of(before, after):
    return [line for block in lay_out(text_diff(before, after)).blocks for line in block.lines]


@pytest.mark.parametrize(
    ("before", "after", "pieces"),
    [
        (
            "Run `make a`",
            "Run `make b`",
            [
                ("same", "plain", "Run "),
                ("same", "code", "make "),
                ("removed", "code", "a"),
                ("added", "code", "b"),
            ],
        ),
        (
            "Run it",
            "Run `it`",
            [
                ("same", "plain", "Run "),
                ("added", "plain", "`"),
                ("same", "code", "it"),
                ("added", "plain", "`"),
            ],
        ),
    ],
)
def test_syntax_is_hidden_unless_it_is_the_change(before, after, pieces):
    (line,) = lines_of(before, after)
    assert line.cells == [pieces]


def test_a_table_keeps_its_header_and_counts_the_rows_left_out():
    before = "| n | v |\n| --- | --- |\n" + "\n".join(f"| {n} | old |" for n in range(40))
    lines = lines_of(before, before.replace("| 20 | old", "| 20 | new"))
    assert lines[0].is_header
    assert [line.skipped for line in lines if line.kind == "gap"] == [18, 17]
    assert {len(line.cells) for line in lines if line.kind != "gap"} == {2}


def test_a_section_that_is_cut_says_so(monkeypatch):
    lines = text_diff("", "One.\n\nTwo.\n\nThree.")
    assert not lay_out(lines).is_cut
    monkeypatch.setattr(layout, "MAX_SECTION_CHARS", 5)
    assert lay_out(lines).is_cut


@pytest.mark.parametrize(
    ("shown", "other_side", "expected"),
    [('"PA"', '"LR"', "PA"), ('"7"', "7", '"7"'), ('""', "null", '""'), ('"a "', '"a"', '"a "')],
)
def test_a_string_keeps_its_quotes_only_where_they_tell_something(shown, other_side, expected):
    assert wording.field_value(shown, other_side) == expected
