"""The metrics of the labelled sets. Each scores pairs of a page's labelled text and its extracted text."""

import re
from collections import Counter
from statistics import fmean
from typing import NamedTuple

_WORD = re.compile(r"\w+")
_SHINGLE_WORDS = 4


class Score(NamedTuple):
    f1: float
    precision: float
    recall: float


def word_score(pages):
    """WCXB's metric: each page is a bag of lower-case words, and all three figures are means over pages."""
    scores = [_score_bags(_words(labelled), _words(extracted)) for labelled, extracted in pages]
    return Score(*map(fmean, zip(*scores, strict=True)))


def shingle_score(pages):
    """Zyte's metric: each page is a bag of four-word runs, and F1 follows from the mean precision and recall.

    A page with no extracted text counts towards recall only.
    """
    precisions = []
    recalls = []
    for labelled, extracted in pages:
        expected = _shingles(labelled)
        found = _shingles(extracted)
        score = _score_bags(expected, found)
        if found:
            precisions.append(score.precision)
        if expected:
            recalls.append(score.recall)
    return _with_f1(fmean(precisions), fmean(recalls))


def _words(text):
    return Counter(_WORD.findall(text.lower()))


def _shingles(text):
    words = _WORD.findall(text)
    if 0 < len(words) < _SHINGLE_WORDS:
        return Counter([tuple(words)])
    shifted = [words[offset:] for offset in range(_SHINGLE_WORDS)]
    return Counter(zip(*shifted, strict=False))


def _score_bags(expected, found):
    if not expected and not found:
        return Score(1, 1, 1)
    shared = (expected & found).total()
    if not shared:
        return Score(0, 0, 0)
    return _with_f1(shared / found.total(), shared / expected.total())


def _with_f1(precision, recall):
    return Score(2 * precision * recall / (precision + recall), precision, recall)
