import pytest

from deltasync.mirror.embedding_text import embedding_text


def test_the_title_and_the_trail_come_before_the_text_without_repeats():
    embedded = embedding_text("8.9. Types", ["8.9. Types", "8.9.1. inet"], "Holds 1. a host.")
    assert embedded == "Types > inet\n\nHolds 1. a host."


@pytest.mark.parametrize("title", [None, "", "https://example.org/a"])
def test_a_chunk_with_no_title_or_heading_is_its_text(title):
    assert embedding_text(title, [], "Yes.") == "Yes."


@pytest.mark.parametrize(
    "number",
    [
        "1.",
        "12)",
        "(3)",
        "2.1",
        "F.26.",
        "E.14.1.",
        "A.",
        "IV.",
        "3",
        "Chapter 48.",
        "Appendix M.",
        "Part V -",
        "Step 2:",
        "§ 12",
    ],
)
def test_a_section_number_is_left_out(number):
    assert embedding_text(f"{number} Fees", [f"{number} Late fees"], "x") == "Fees > Late fees\n\nx"


@pytest.mark.parametrize(
    "heading",
    ["404 Not Found", "2.1 (2024-05-01)", "1.2.3", "5 ways to pay", "A guide", "Part I like", "3D"],
)
def test_a_number_that_is_the_subject_stays(heading):
    assert embedding_text(None, [heading], "x") == f"{heading}\n\nx"
