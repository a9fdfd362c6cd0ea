"""Taking secrets out of what a server sends back."""

import re
from urllib.parse import unquote

PLACEHOLDER = "REDACTED"
# A shorter value would turn up in ordinary text by chance, so it is replaced only as a whole parameter value.
_MIN_CHARS = 6
_BINARY_STARTS = (b"PK\x03\x04", b"\x1f\x8b", b"%PDF-")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}


def _spellings(char: str) -> str:
    """A pattern for one character as it is, or escaped for a URL (once or twice), JSON or HTML."""
    if char.isascii() and char.isalnum():
        return char
    code = ord(char)
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in char.encode())
    forms = [percent, rf"\\u{code:04x}", f"&#0*{code};", f"&#x0*{code:x};", _ENTITIES.get(char)]
    forms += [r"\+" if char == " " else None, rf"\\?{re.escape(char)}"]
    return f"(?i:{'|'.join(filter(None, forms))})"


class Scrubber:
    """Knows the secrets that one fetch has sent."""

    def __init__(self) -> None:
        self._patterns: dict[str, str] = {}

    def learn(self, secret: str) -> None:
        if secret and secret not in self._patterns:
            pattern = "".join(map(_spellings, secret))
            self._patterns[secret] = (
                pattern if len(secret) >= _MIN_CHARS else rf"(?<==){pattern}(?![\w.%-])"
            )
            # Longest first, or a secret that holds another would be left in part.
            self._patterns = dict(sorted(self._patterns.items(), key=lambda item: -len(item[0])))

    def text(self, text: str) -> str:
        """For URLs and headers. Case is ignored, since a host name loses it."""
        for pattern in self._patterns.values():
            text = re.sub(pattern, PLACEHOLDER, text, flags=re.IGNORECASE)
        return text

    def url(self, url: str) -> str:
        """Drops the query parameters that hold a secret, and masks it elsewhere."""
        if not self._patterns:
            return url
        address, _, query = url.partition("?")
        kept = "&".join(pair for pair in query.split("&") if self.text(pair) == pair)
        return self.text(f"{address}?{kept}" if kept else address)

    def body(self, body: bytes) -> bytes:
        if body.startswith(_BINARY_STARTS):
            return body
        for secret, pattern in self._patterns.items():
            # Letters and digits are the same in every spelling, and finding them is far quicker than the pattern.
            if max(re.split(rb"[^A-Za-z0-9]", secret.encode()), key=len) in body:
                body = re.sub(pattern.encode(), PLACEHOLDER.encode(), body)
        return body


def without_params(url: str, names: frozenset[str]) -> str:
    if not names:
        return url
    address, _, query = url.partition("?")
    kept = "&".join(
        pair for pair in query.split("&") if unquote(pair.partition("=")[0]) not in names
    )
    return f"{address}?{kept}" if kept else address
