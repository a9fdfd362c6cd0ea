"""What fetches share for as long as a run stays in one process: cookies and access tokens."""

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deltasync.fetch.cookies import Cookies
    from deltasync.fetch.oauth import Grant
    from deltasync.model.auth import OAuth


class Sessions:
    """Each source's cookies, and each OAuth client's token. None of it is ever written anywhere."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cookies: dict[str, Cookies] = {}
        self._grants: dict[OAuth, Grant] = {}

    def cookies(self, session: str | None) -> "Cookies":
        """Return the cookies of a session, or with no name an empty set that nothing shares."""
        from deltasync.fetch.cookies import Cookies

        if session is None:
            return Cookies()
        with self._lock:
            if session not in self._cookies:
                self._cookies[session] = Cookies()
            return self._cookies[session]

    def grant(self, auth: "OAuth") -> "Grant":
        """Return a client's grant. Sources share it, since a new token may revoke the one before."""
        from deltasync.fetch.oauth import Grant

        with self._lock:
            if auth not in self._grants:
                self._grants[auth] = Grant(auth)
            return self._grants[auth]
