"""The certificate authorities that fetching trusts."""

import os
import ssl
import threading
from functools import cache

import certifi

from deltasync.errors import SourceError

_lock = threading.Lock()


def tls_context() -> ssl.SSLContext:
    """Return the shared TLS context. Loading the authorities is slow, so it happens once, on first use."""
    cafile = os.environ.get("SSL_CERT_FILE") or None
    capath = os.environ.get("SSL_CERT_DIR") or None
    try:
        with _lock:
            return _load(cafile, capath)
    except OSError:
        message = "the trusted certificates could not be read: check SSL_CERT_FILE"
        raise SourceError("tls", message) from None


@cache
def _load(cafile: str | None, capath: str | None) -> ssl.SSLContext:
    if not cafile and not capath:
        cafile = certifi.where()
    context = ssl.create_default_context(cafile=cafile, capath=capath)
    context.set_alpn_protocols(["http/1.1"])
    return context
