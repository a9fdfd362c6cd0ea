"""Blocks, lines, cells and words, and the excerpts of them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deltasync.delta import matching
from deltasync.delta.excerpts import ONLY_SPACING, excerpt, marked_text
from deltasync.delta.text_diff import text_diff
from tests.support.diffs import marks, side

PIECES = [
    "a",
    "b c",
    " ",
    ".",
    "語",
    "\n",
    "\n\n",
    "\n```\n",
    "| a | b |\n",
    "| --- | --- |\n",
    "|",
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
HEAD = "| Name | Fee |\n| --- | --- |\n"


def shown(before, after):
    return marked_text(excerpt(text_diff(before, after)))


@settings(derandomize=True, deadline=None, max_examples=400)
@given(texts, texts)
def test_unmarked_and_added_text_is_the_new_and_unmarked_and_removed_the_old(before, after):
    lines = text_diff(before, after)
    assert side(lines, without="added") == before
    assert side(lines, without="removed") == after


@pytest.mark.parametrize(
    ("frame", "line"), [(HEAD + "{}", "| firm{0} | {1} |"), ("```\n{}\n```", "    f({0}, {1})")]
)
@pytest.mark.parametrize("max_table_bits", [100, matching.MAX_TABLE_BITS])
def test_scattered_edits_mark_only_their_words(frame, line, max_table_bits, monkeypatch):
    def text(values):
        return frame.format("\n".join(line.format(n, values.get(n, 0)) for n in range(300)))

    monkeypatch.setattr(matching, "MAX_TABLE_BITS", max_table_bits)
    lines = text_diff(text({1: "ash", 298: "elm"}), text({1: "oak", 150: "fir", 298: "yew"}))
    assert marks(lines) == ["[-ash-]", "{+oak+}", "[-0-]", "{+fir+}", "[-elm-]", "{+yew+}"]


def test_a_row_that_went_is_told_from_the_edited_rows_around_it():
    before = HEAD + "| Ash Ltd | 1 |\n| Elm Ltd | 1 |\n| Oak Ltd | 1 |"
    after = HEAD + "| Ash Ltd | 2 |\n| Oak Ltd | 2 |"
    assert shown(before, after) == (
        HEAD + "| Ash Ltd | [-1-]{+2+} |\n[-| Elm Ltd | 1 |-]\n| Oak Ltd | [-1-]{+2+} |"
    )


def test_a_paragraph_that_was_split_keeps_its_words():
    lines = text_diff("Dust it weekly. Water it daily.", "Dust it weekly.\n\nWater it daily.")
    assert marks(lines) == ["[- -]", "{+\n\n+}"]


def test_an_excerpt_has_the_header_and_the_neighbours_of_a_row():
    before = HEAD + "\n".join(f"| firm{n} | {n}0 |" for n in range(9))
    assert shown(before, before.replace("40", "45")) == (
        HEAD + "[...]\n| firm3 | 30 |\n| firm4 | [-40-]{+45+} |\n| firm5 | 50 |\n[...]"
    )


def test_a_long_row_keeps_its_first_cell():
    row = f"{HEAD}| Ash Ltd {'and partners ' * 40}| "
    last_line = shown(row + "1 |", row + "2 |").splitlines()[-1]
    assert last_line.startswith("| Ash Ltd") and last_line.endswith("| [-1-]{+2+} |")
    assert "[...]" in last_line


def test_a_change_that_no_mark_can_show_is_named():
    assert shown("```\na\nb\n```", "```\na\n\nb\n```") == ONLY_SPACING
