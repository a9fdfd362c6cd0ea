"""The name under which requests are sent."""

import re

from deltasync import __version__
from deltasync.errors import InvalidRequest

PRODUCT = "deltasync"
# Printable ASCII, less the parentheses and the backslash, which would end or escape the header's comment.
_CONTACT = re.compile(r"[ -'*-\[\]-~]{0,200}")


def user_agent(contact: str) -> str:
    """Return the User-Agent, with the operator's contact address if there is one."""
    comment = f"Delta-Sync Sentinel; +{contact}" if contact else "Delta-Sync Sentinel"
    return f"{PRODUCT}/{__version__} ({comment})"


def parse_contact(text: str, setting: str) -> str:
    """Return a contact address that fits a User-Agent. `setting` names it in the error."""
    contact = text.strip().removeprefix("+")
    if not _CONTACT.fullmatch(contact):
        raise InvalidRequest(
            f"{setting}: write a URL or an email address, in up to 200 ASCII characters "
            "with no parentheses or backslash"
        )
    return contact
