"""Short ways to read a document in a test."""

import pytest

from deltasync.errors import SourceError
from deltasync.extract import ReadOptions, read_document


def read(body, name="page", kind=None, want_links=False, **options):
    data = body.encode() if isinstance(body, str) else body
    kind = kind or (None if "." in name else "text/html")
    url = f"https://example.org/docs/{name}"
    return read_document(
        data, url=url, content_type=kind, options=ReadOptions(**options), want_links=want_links
    )


def text_of(body, name="page", **arguments):
    return "\n\n".join(chunk.text for chunk in read(body, name, **arguments).chunks)


def refusal(body, name="page", **arguments):
    with pytest.raises(SourceError) as caught:
        read(body, name, **arguments)
    return caught.value
