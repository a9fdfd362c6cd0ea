"""Decodes e-mail addresses that a proxy hides from robots, under a new key for each response."""

from selectolax.lexbor import LexborHTMLParser

_LINK_PATH = "/cdn-cgi/l/email-protection"
_SIGN = b"/cdn-cgi/"  # of the links, and of the script that decodes them in a browser
_ATTRIBUTE = "data-cfemail"


def reveal_addresses(tree: LexborHTMLParser, markup: bytes) -> None:
    """Writes each hidden address into the tree, as the page's own script would."""
    if _SIGN not in markup and _ATTRIBUTE.encode() not in markup:
        return
    for link in tree.css(f'a[href*="{_LINK_PATH}#"]'):
        address = _decode((link.attributes["href"] or "").partition("#")[2])
        if address:
            link.attrs["href"] = f"mailto:{address}"
    for node in tree.css(f"[{_ATTRIBUTE}]"):
        address = _decode(node.attributes[_ATTRIBUTE] or "")
        if address:
            node.insert_before(address)
            node.remove()


def _decode(code: str) -> str | None:
    """Returns the text of a hexadecimal code whose first byte is the key, or None if damaged."""
    try:
        key, *encoded = bytes.fromhex(code)
        address = bytes(byte ^ key for byte in encoded).decode()
    except ValueError:
        return None
    return address if address.isprintable() else None
