"""Characters that hide text or turn it round, spelled out so that a reader sees them."""

import json
import re

# Controls, direction marks, zero-width spaces, surrogates and tags. Joiners stay: scripts and emoji need them.
_HIDDEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    r"\U000e0000-\U000e01ef]"
)


def visible(text: str) -> str:
    """Escape hidden characters. The escapes are JSON's own, so a JSON document keeps its meaning."""
    return _HIDDEN.sub(lambda found: json.dumps(found[0])[1:-1], text)
