"""Telling by its name whether a header or a query parameter holds a credential."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These count anywhere in a word, since names are often run together, as `apikey` is.
_CREDENTIAL_PART = re.compile(r"auth|token|key|secret|cookie|passw|session|signature|credential")
_CREDENTIAL_WORD = re.compile(r"\b(?:sig|pwd|jwt|hmac|passphrase|passcode)\b")
_ORDINARY_PHRASE = re.compile(
    r"key ?(?:word|phrase|board|note|stone|frame)s?"
    r"|author(?:s|ed|ing|ship|ity|ities|id|name)?\b"
    r"|\b(?:mon|don|tur|hoc|joc|whis|hot)keys?\b"
    r"|\b(?:sort|order|group|filter|partition|row|foreign|cache|project|issue|series|country"
    r"|category|lang|language|locale) ?(?:by )?keys?\b"
    r"|secretar(?:y|ies|iat)|tokeniz(?:e|er|ed)\b|\b(?:max|min) tokens\b"
)


def names_a_credential(name: str) -> bool:
    """Tell whether a header's or parameter's name is that of a credential. In doubt, it is."""
    words = " ".join(_WORD.findall(name)).lower()
    rest = _ORDINARY_PHRASE.sub(" ", words)
    if rest == words and _CREDENTIAL_PART.search(name.lower()):
        return True  # Odd capitals, as in `APIkey`, can split a word in the wrong place.
    return bool(_CREDENTIAL_PART.search(rest) or _CREDENTIAL_WORD.search(rest))
