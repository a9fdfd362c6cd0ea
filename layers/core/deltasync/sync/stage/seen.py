"""What the state keeps of a page's response."""

from hashlib import sha256

from deltasync.fetch.port import Fetched
from deltasync.fetch.render.port import Rendered
from deltasync.log.state import PageSeen

BODY_HASH_CHARS = 24


def body_hash(response: Fetched) -> str:
    """Hash all that extraction depends on, but for its options."""
    context = f"{response.content_type}\0{response.final_url}\0".encode()
    digest = sha256(context + response.body)
    if isinstance(response, Rendered):
        for description in response.api_descriptions:
            digest.update(b"\0" + description)
    return digest.hexdigest()[:BODY_HASH_CHARS]


def page_seen(
    response: Fetched, rules: str, body: str, gate: str | None, links: str | None
) -> PageSeen:
    """Describe a response. `rules` is the fingerprint that it was read with, and `body` its hash."""
    seen = PageSeen(reading=rules, body=body)
    etag, last_modified = response.validators
    if etag is not None:
        seen["etag"] = etag
    if last_modified is not None:
        seen["last_modified"] = last_modified
    if gate is not None:
        seen["gate"] = gate
    if links is not None:
        seen["links"] = links
    return seen
