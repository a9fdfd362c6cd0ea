"""Detects stand-ins for the real page: a sign-in form or a bot challenge.

Each needs both a sign and an almost empty page. An article with a login box, or one about
captchas, is neither.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from deltasync.extract.blocks import Block, Heading, collapse

_MAX_BLOCKED_PAGE_CHARS = 700
_MAX_FORM_CHARS = 200
_SIGN_IN = re.compile(
    r"\b(?:(?:sign|log)[ -]?(?:in|on)|authenticat\w+|anmeld\w+|connexion|iniciar sesión)\b", re.I
)
_CHALLENGE_WORDS = re.compile(
    r"just a moment|checking (?:your browser|if the site)|attention required"
    r"|(?:verify|confirm|prove)(?:ing)? (?:that )?you(?: are|'re) (?:a )?(?:human|not a)"
    r"|are you a (?:ro)?bot|not a (?:ro)?bot|unusual traffic"
    r"|access (?:to this page has been )?denied|security check|pardon our interruption"
    r"|human verification",
    re.IGNORECASE,
)
_CHALLENGE_PARTS = ",".join(
    f'[{attribute}*="{word}" i]'
    for word in ("captcha", "challenge", "turnstile")
    for attribute in ("id", "class", "src", "action")
)


def blocked_reason(tree: LexborHTMLParser, title: str, items: list[Block | Heading]) -> str | None:
    """Returns `sign_in` or `bot_challenge` for a page that is little more than that."""
    text = short_text(items, _MAX_BLOCKED_PAGE_CHARS)
    if text is None:
        return None
    if _asks_to_sign_in(tree, title, text, items):
        return "sign_in"
    if _is_bot_challenge(tree, title, text):
        return "bot_challenge"
    return None


def _is_bot_challenge(tree: LexborHTMLParser, title: str, text: str) -> bool:
    all_text = f"{title} {text}"
    has_widget = tree.css_first(_CHALLENGE_PARTS) is not None
    if has_widget and (not text or _CHALLENGE_WORDS.search(all_text)):
        return True
    if not _CHALLENGE_WORDS.match(title):
        return False
    phrases = set(_CHALLENGE_WORDS.findall(all_text.lower()))
    return len(phrases) > 1


def _asks_to_sign_in(
    tree: LexborHTMLParser, title: str, text: str, items: list[Block | Heading]
) -> bool:
    headings = [item.text for item in items if isinstance(item, Heading)]
    titles = " ".join([title, *headings])
    password = tree.css_first('input[type="password" i]')
    if password is None:
        # Some sites ask for the user's name first, on a page of its own.
        if not _SIGN_IN.match(titles.strip()):
            return False
        return tree.css_first('form input[autocomplete~="username"]') is not None
    if _SIGN_IN.search(titles):
        return True
    return len(text) <= _MAX_FORM_CHARS and not _has_sentence_outside_form(password, items)


def _has_sentence_outside_form(field: LexborNode, items: list[Block | Heading]) -> bool:
    """Whether there is a sentence outside the field's form that is not about signing in."""
    form = field.parent
    while form is not None and form.tag != "form":
        form = form.parent
    form_text = collapse(form.text(separator=" ")) if form is not None else ""
    for item in items:
        is_sentence = isinstance(item, Block) and item.text.endswith(".")
        if is_sentence and item.text not in form_text and not _SIGN_IN.search(item.text):
            return True
    return False


def short_text(items: list[Block | Heading], max_chars: int) -> str | None:
    """Returns all the page's text, or None if it is over `max_chars` or has a code listing."""
    total = 0
    for item in items:
        total += len(item.text)
        if total > max_chars or (isinstance(item, Block) and item.tail):
            return None
    return " ".join([item.text for item in items])
