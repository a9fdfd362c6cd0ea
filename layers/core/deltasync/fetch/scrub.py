"""Taking secrets out of what a server sends back."""

import re
from urllib.parse import unquote

PLACEHOLDER = "REDACTED"
# A shorter value would turn up in ordinary text by chance, so it is replaced only as a whole parameter value.
_MIN_CHARS = 6
_BINARY_STARTS = (b"PK\x03\x04", b"\x1f\x8b", b"%PDF-")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}


def _spellings(char: str) -> str:
    """Return a pattern for one character as it is, or escaped for a URL (once or twice), JSON or HTML."""
    if char.isascii() and char.isalnum():
        return char
    code = ord(char)
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in char.encode())
    forms = [percent, rf"\\u{code:04x}", f"&#0*{code};", f"&#x0*{code:x};"]
    if char in _ENTITIES:
        forms.append(_ENTITIES[char])
    if char == " ":
        forms.append(r"\+")
    forms.append(rf"\\?{re.escape(char)}")
    return f"(?i:{'|'.join(forms)})"


class Scrubber:
    """Masks the secrets that one fetch has sent."""

    def __init__(self) -> None:
        self._patterns: dict[str, str] = {}

    def learn(self, secret: str) -> None:
        """Add a secret to those that are masked."""
        self._add(secret)
        # Of `Bearer abc`, a server would echo the token alone.
        self._add(secret.rpartition(" ")[2])

    def _add(self, secret: str) -> None:
        if not secret or secret in self._patterns:
            return
        pattern = "".join(map(_spellings, secret))
        if len(secret) < _MIN_CHARS:
            pattern = rf"(?<==){pattern}(?![\w.%-])"
        self._patterns[secret] = pattern
        # Longest first, or a secret that holds another would be left in part.
        longest_first = sorted(self._patterns, key=len, reverse=True)
        self._patterns = {known: self._patterns[known] for known in longest_first}

    def text(self, text: str) -> str:
        """Mask secrets in a URL or a header. Case is ignored, since a host name loses it."""
        for pattern in self._patterns.values():
            text = re.sub(pattern, PLACEHOLDER, text, flags=re.IGNORECASE)
        return text

    def url(self, url: str) -> str:
        """Drop the query parameters that hold a secret, and mask it elsewhere."""
        if not self._patterns:
            return url
        address, _, query = url.partition("?")
        kept = "&".join(pair for pair in query.split("&") if self.text(pair) == pair)
        return self.text(f"{address}?{kept}" if kept else address)

    def body(self, body: bytes) -> bytes:
        """Mask secrets in a body, unless it is a binary file that this would damage."""
        if body.startswith(_BINARY_STARTS):
            return body
        for secret, pattern in self._patterns.items():
            # Letters and digits are the same in every spelling, and finding them is far quicker than the pattern.
            longest_run = max(re.split(rb"[^A-Za-z0-9]", secret.encode()), key=len)
            if longest_run in body:
                body = re.sub(pattern.encode(), PLACEHOLDER.encode(), body)
        return body


def without_params(url: str, names: frozenset[str]) -> str:
    """Return a URL without the query parameters that have these names."""
    if not names:
        return url
    address, _, query = url.partition("?")
    kept = "&".join(
        pair for pair in query.split("&") if unquote(pair.partition("=")[0]) not in names
    )
    return f"{address}?{kept}" if kept else address
