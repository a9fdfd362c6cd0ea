"""Pages that stand in for the real one: a sign-in form, a bot challenge, or a shell for scripts.

Each needs both a sign and an almost empty page, so an article with a login box, or about captchas, is none of them.
"""

import re

from selectolax.lexbor import LexborHTMLParser

from deltasync.extract.blocks import Block, Heading

_MAX_BLOCKED_PAGE_CHARS = 700
_MAX_FORM_CHARS = 200
_MAX_SHELL_CHARS = 250
_SIGN_IN = re.compile(
    r"\b(?:(?:sign|log)[ -]?(?:in|on)|authenticat\w+|anmeld\w+|connexion|iniciar sesión)\b", re.I
)
_CHALLENGE_WORDS = re.compile(
    r"just a moment|checking (?:your browser|if the site)|attention required|(?:verify|confirm|prove)(?:ing)? "
    r"(?:that )?you(?: are|'re) (?:a )?(?:human|not a)|are you a (?:ro)?bot|not a (?:ro)?bot|unusual traffic"
    r"|access (?:to this page has been )?denied|security check|pardon our interruption|human verification",
    re.IGNORECASE,
)
_CHALLENGE_PARTS = ",".join(
    f'[{attribute}*="{word}" i]'
    for word in ("captcha", "challenge", "turnstile")
    for attribute in ("id", "class", "src", "action")
)
_WAITING = re.compile(
    r"\W*(?:loading|please wait|one moment)\b[\w ]{0,30}\W*$"
    r"|.{0,120}\b(?:(?:enable|turn on|requires?|needs?|without) javascript|javascript (?:is|must be) "
    r"(?:required|disabled|enabled|needed))",
    re.IGNORECASE,
)
_MOUNT_POINTS = "#root,#app,#__next,#__nuxt,#___gatsby,#swagger-ui,app-root,redoc"
_SCRIPTS = 'script:not([type*="json"])'


def blocked_reason(tree: LexborHTMLParser, title: str, items: list[Block | Heading]) -> str | None:
    text = _short_text(items, _MAX_BLOCKED_PAGE_CHARS)
    if text is None:
        return None
    names = " ".join([title, *[item.text for item in items if isinstance(item, Heading)]])
    if _asks_to_sign_in(tree, names, text, items):
        return "sign_in"
    has_parts = tree.css_first(_CHALLENGE_PARTS) is not None
    if has_parts and (_CHALLENGE_WORDS.search(f"{title} {text}") or not text):
        return "bot_challenge"
    if (
        _CHALLENGE_WORDS.match(title)
        and len(set(_CHALLENGE_WORDS.findall(f"{title} {text}".lower()))) > 1
    ):
        return "bot_challenge"
    return None


def is_script_shell(tree: LexborHTMLParser, items: list[Block | Heading]) -> bool:
    if _short_text(items, _MAX_SHELL_CHARS) is None or tree.css_first(_SCRIPTS) is None:
        return False
    body = [item.text for item in items if isinstance(item, Block)]
    if not items or (body and all(map(_WAITING.match, body))):
        return True
    return not body and any(not node.text().strip() for node in tree.css(_MOUNT_POINTS))


def _asks_to_sign_in(
    tree: LexborHTMLParser, names: str, text: str, items: list[Block | Heading]
) -> bool:
    password = tree.css_first('input[type="password" i]')
    if password is None:
        return (
            bool(_SIGN_IN.match(names.strip()))
            and tree.css_first('form input[autocomplete~="username"]') is not None
        )
    if _SIGN_IN.search(names):
        return True
    form = password.parent
    while form is not None and form.tag != "form":
        form = form.parent
    # With no word of signing in at its top, the page is a gate only if it has no sentence outside the form.
    inside = " ".join(form.text(separator=" ").split()) if form is not None else ""
    outside = [item.text for item in items if isinstance(item, Block) and item.text not in inside]
    sentences = [line for line in outside if line.endswith(".") and not _SIGN_IN.search(line)]
    return len(text) <= _MAX_FORM_CHARS and not sentences


def _short_text(items: list[Block | Heading], limit: int) -> str | None:
    """All the page's text, if it has no more than `limit` characters and no code or table."""
    total = 0
    for item in items:
        total += len(item.text)
        if total > limit or (isinstance(item, Block) and item.tail):
            return None
    return " ".join([item.text for item in items])
