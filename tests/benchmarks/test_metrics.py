import pytest

from tests.benchmarks.metrics import shingle_score, word_score


def test_words_are_scored_for_each_page_in_any_case_and_order():
    pages = [("Green tea", "tea, GREEN: buy now"), ("Milk", "")]
    assert word_score(pages) == pytest.approx((1 / 3, 1 / 4, 1 / 2))


def test_a_page_without_text_lowers_only_the_recall_of_shingles():
    pages = [("a b c d", "a b c d e"), ("f g", "")]
    assert shingle_score(pages) == pytest.approx((1 / 2, 1 / 2, 1 / 2))
