"""Telling by its name whether a header, a query parameter or a field of a body holds a credential."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlsplit

SECRET_MARK = "${secret:"

_MIN_CREDENTIAL_NUMBER = 100_000  # A smaller one, as in `session: 118`, counts something.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These count anywhere in a word, since names are often run together, as `apikey` is.
_CREDENTIAL_PART = re.compile(r"auth|token|key|secret|cookie|passw|session|signature|credential")
_CREDENTIAL_WORD = re.compile(r"\b(?:sig|pwd|pass|jwt|hmac|passphrase|passcode)\b")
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


def credentials_in_query(url: str) -> dict[str, str]:
    """Return the parameters of a URL that are named as credentials are."""
    pairs = parse_qsl(urlsplit(url).query)
    return {name: value for name, value in pairs if names_a_credential(name)}


def literal_credentials_in(values: Any) -> list[str]:
    """Return the literal credentials of headers, parameters or a body, at any depth."""
    if isinstance(values, list):
        return [found for value in values for found in literal_credentials_in(value)]
    if not isinstance(values, dict):
        return []
    credentials = []
    for name, value in values.items():
        credentials += _literal_credentials_of(name, value)
        credentials += literal_credentials_in(value)
    return credentials


def without_literal_credentials(values: Any) -> Any:
    """Return headers, parameters or a body without their literal credentials, at any depth."""
    if isinstance(values, list):
        return [without_literal_credentials(value) for value in values]
    if not isinstance(values, dict):
        return values
    return {
        name: without_literal_credentials(value)
        for name, value in values.items()
        if not _literal_credentials_of(name, value)
    }


def _literal_credentials_of(name: str, value: Any) -> list[str]:
    """Return the literal credentials that one field holds, by itself or in a list."""
    if isinstance(value, list):
        return [found for item in value for found in _literal_credentials_of(name, item)]
    is_literal_text = isinstance(value, str) and SECRET_MARK not in value
    is_long_number = isinstance(value, int) and value >= _MIN_CREDENTIAL_NUMBER
    if (is_literal_text or is_long_number) and names_a_credential(name):
        return [str(value)]
    return []
