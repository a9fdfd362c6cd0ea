import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deltasync.delta.word_diff import word_diff

pieces = st.sampled_from([*"ab 1.-/\n語\u0301\u200d🇩🇪", "http://"])
texts = st.lists(pieces, max_size=30).map("".join)


@settings(derandomize=True, deadline=None)
@given(texts, texts)
def test_both_texts_can_be_read_back(before, after):
    spans = word_diff(before, after)
    assert "".join(span.text for span in spans if span.kind != "added") == before
    assert "".join(span.text for span in spans if span.kind != "removed") == after


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [
        (
            "Dust it weekly, with care.",
            "Dust it daily, with love.",
            ["weekly", "daily", "care", "love"],
        ),
        ("Needs 3.11.2 now.", "Needs 3.12.2 now.", ["3.11.2", "3.12.2"]),
        ("Due 2025-01-02 10:30", "Due 2025-02-01 10:30", ["2025-01-02", "2025-02-01"]),
        (
            "At https://a.com/p/x.html",
            "At https://b.c.com/q/y.pdf",
            ["a.com/p/x.html", "b.c.com/q/y.pdf"],
        ),
        ("(https://a.com/v1/x).", "(https://a.com/v2/x).", ["v1", "v2"]),
        ("a red hot pan", "a blue cold pan", ["red hot", "blue cold"]),
        ("価格は千円です", "価格は万円です", ["千", "万"]),
        ("Made in 🇩🇪🇩🇪", "Made in 🇩🇰🇩🇪", ["🇩🇪", "🇩🇰"]),
        ("Good 👍🏻", "Good 👍🏿", ["👍🏻", "👍🏿"]),
        ("For 👩\u200d👧", "For 👩\u200d👦", ["👩\u200d👧", "👩\u200d👦"]),
        ("यह किताब है", "यह किताबें है", ["किताब", "किताबें"]),
        ("هو كَتَبَ هنا", "هو كُتِبَ هنا", ["كَتَبَ", "كُتِبَ"]),
        ("ที่นี่", "ที่นี้", ["นี่", "นี้"]),
    ],
)
def test_a_change_is_whole_words(before, after, changed):
    assert [span.text for span in word_diff(before, after) if span.kind != "same"] == changed


def test_two_edits_far_apart_are_two_marks():
    middle = "".join(chr(0x4E00 + n) for n in range(1200))
    spans = word_diff(f"あ{middle}い", f"う{middle}え")
    assert [span.text for span in spans if span.kind != "same"] == ["あ", "う", "い", "え"]
