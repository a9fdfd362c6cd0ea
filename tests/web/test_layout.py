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


def test_a_table_keeps_its_header_and_shows_where_rows_are_left_out():
    before = "| n | v |\n| --- | --- |\n" + "\n".join(f"| {n} | old |" for n in range(40))
    lines = lines_of(before, before.replace("| 20 | old", "| 20 | new"))
    assert lines[0].is_header
    assert [at for at, line in enumerate(lines) if line.kind == "gap"] == [1, 7]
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


@pytest.mark.parametrize("frame", ["{}", "```\n{}\n```", "| n |\n| --- |\n{}"])
def test_passages_that_may_lie_apart_have_a_gap(frame):
    lines = text_diff(frame.format("| Ash 1 |\n| Elm 3 |"), frame.format("| Ash 2 |\n| Elm 4 |"))
    apart = [line._replace(follows_gap="Elm" in line.spans[0].text) for line in lines]
    (block,) = lay_out(apart).blocks
    assert [line.kind for line in block.lines if not line.is_header] == ["edited", "gap", "edited"]


def test_a_change_of_spacing_alone_has_no_blocks():
    assert lay_out(text_diff("```\na\nb\n```", "```\na\n\nb\n```")).blocks == []
