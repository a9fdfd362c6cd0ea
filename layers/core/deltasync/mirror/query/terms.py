"""Reads what was typed into a search. Only double quotes are syntax."""

import re

_MAX_TERMS = 64
_MAX_TERM_CHARS = 500
_TERM = re.compile(r'["“„]([^"“”]+)["“”]|(\S+)')
_UNENCODABLE = re.compile(r"[\x00\ud800-\udfff]")
# Thai, Lao, and CJK.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_STOP_WORD = re.compile(
    r"(?:a|an|and|are|as|at|be|by|can|do|does|for|from|how|i|if|in|is|it|my|of|on|or|that|the|this|to"
    r"|was|we|what|when|where|which|why|with|you)[?.,!]?",
    re.IGNORECASE,
)


def encodable(text: str) -> str:
    """Replace what a database or a tokenizer would refuse."""
    return _UNENCODABLE.sub(" ", text)


def terms_of(query: str) -> list[str]:
    """Split a search into distinct words and quoted phrases, each with a letter or a digit."""
    terms = []
    for phrase, word in _TERM.findall(query):
        term = phrase or word
        if re.search(r"[^\W_]", term):
            terms.append(term[:_MAX_TERM_CHARS])
    return list(dict.fromkeys(terms))[:_MAX_TERMS]


def without_stop_words(terms: list[str]) -> list[str]:
    """Leave out the commonest English words, unless there are no others. They match nearly every chunk."""
    return [term for term in terms if not _STOP_WORD.fullmatch(term)] or terms


def has_unspaced_script(terms: list[str]) -> bool:
    return any(map(_UNSPACED.search, terms))
