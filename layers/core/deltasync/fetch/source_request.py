"""The request with which a source asks for a URL."""

from typing import Any

from deltasync.fetch.port import BodyFields, FetchRequest
from deltasync.identity.urls import origin_of
from deltasync.model.body import FORM
from deltasync.model.source import Source


def source_request(source: Source, url: str, paging: dict[str, Any] | None = None) -> FetchRequest:
    """Return a request for one of a source's URLs, with its headers, body, cookies and sign-in.

    `paging` has the fields of the body that name a page.
    """
    body = None
    if source.body is not None or paging:
        body = BodyFields(source.body or {}, source.sends_form, paging or {})
    return FetchRequest(
        url,
        headers=source.headers,
        params=source.params,
        origin=origin_of(source.url),
        method=source.method,
        body=body,
        content_type=FORM if source.sends_form else "application/json",
        session=source.label,
        auth=source.auth,
    )
