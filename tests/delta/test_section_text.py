"""A section's diff does not depend on where the section was cut into chunks."""

import re
from hashlib import sha256

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from deltasync.delta.excerpts import excerpt, marked_text
from deltasync.delta.section_text import diff_chunks
from deltasync.extract.blocks import MarkdownBuilder
from deltasync.extract.cutting import cut
from deltasync.model.row import Row
from tests.support.diffs import marks, side

FORMS = ["paragraphs", "sentences", "list", "table", "long cell", "code"]
WHOLE = 10**6
numbers = st.sets(st.integers(0, 79), max_size=8)


def sentence(number):
    digest = sha256(str(number).encode()).hexdigest()
    return f"Item{number} has {digest[:9]} and {digest[9 : 12 + number % 30]}."


def chunks(form, left_out, size):
    sentences = [sentence(number) for number in range(80) if number not in left_out]
    out = MarkdownBuilder()
    if form == "table":
        out.table(["Name", "Status"], [[text, "active"] for text in sentences])
    elif form == "long cell":
        out.table(["Name", "Status"], [[" ".join(sentences), "active"]])
    elif form == "code":
        out.code("\n".join(f"    {text}" for text in sentences), "py")
    elif form == "sentences":
        out.paragraph(" ".join(sentences))
    elif form == "paragraphs":
        for text in sentences:
            out.paragraph(text)
    else:
        for text in sentences:
            out.enter_item([None])
            out.paragraph(text)
            out.leave()
    return cut(out.items, size)


def rows(texts, leave_out=()):
    return [
        Row.model_construct(cursor=1, seq=seq, text=text)
        for seq, text in enumerate(texts)
        if text not in leave_out
    ]


def words(text):
    return re.findall(r"\w+", text)


@pytest.mark.parametrize("form", FORMS)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(numbers, numbers, st.integers(300, 900), st.integers(300, 900))
def test_a_diff_of_chunks_spells_both_whole_sections(form, not_old, not_new, old_size, new_size):
    old = chunks(form, not_old, old_size)
    new = chunks(form, not_new, new_size)
    assume(all(text.count("```py") < 2 and text.count("| Name |") < 2 for text in old + new))
    lines = diff_chunks(rows(old), rows(new))
    # Where both versions are cut in one place, the white space that stood there is lost.
    assert side(lines, without="added").split() == chunks(form, not_old, WHOLE)[0].split()
    assert side(lines, without="removed").split() == chunks(form, not_new, WHOLE)[0].split()


@pytest.mark.parametrize("form", FORMS)
def test_only_the_text_that_went_is_marked(form):
    old = chunks(form, (), 600)
    for gone in range(80):
        new = chunks(form, {gone}, 600)
        lines = diff_chunks(rows(old, leave_out=new), rows(new, leave_out=old))
        assert set(words(" ".join(marks(lines)))) - {"active"} == set(words(sentence(gone)))


@pytest.mark.parametrize("count", [15, 30])
def test_a_passage_that_went_with_its_cuts_is_all_that_is_marked(count):
    old = chunks("sentences", (), 600)
    for first in range(2, 78 - count):
        gone = range(first, first + count)
        new = chunks("sentences", gone, 600)
        lines = diff_chunks(rows(old, leave_out=new), rows(new, leave_out=old))
        assert sorted(words(" ".join(marks(lines)))) == sorted(words(" ".join(map(sentence, gone))))


def test_two_like_listings_stay_two():
    first = f"```sh\n{sentence(1)}\n```"
    second = f"```sh\n{sentence(2)}\n```"
    both = f"{first}\n\n{second}"
    assert marks(diff_chunks(rows([both]), rows([first, second]))) == []
    assert side(diff_chunks(rows([first]), rows([both])), without="removed") == both


def test_a_header_that_a_chunk_repeats_inside_itself_is_no_change():
    head = "| Name |\n| --- |\n"
    one = f"{head}| {sentence(1)} |\n| {sentence(2)} |"
    two = f"{head}| {sentence(1)} |\n\n{head}| {sentence(2)} |"
    assert marks(diff_chunks(rows([one]), rows([two]))) == []


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        (["Unchanged."], "Ash costs [-1-]{+2+}.\n[...]\nElm costs [-3-]{+4+}."),
        ([], "Ash costs [-1-]{+2+}.\n\nElm costs [-3-]{+4+}."),
    ],
)
def test_an_unchanged_chunk_between_two_edits_leaves_a_gap(between, expected):
    old = rows(["Ash costs 1.", *between, "Elm costs 3."], leave_out=between)
    new = rows(["Ash costs 2.", "Elm costs 4."])
    assert marked_text(excerpt(diff_chunks(old, new))) == expected
