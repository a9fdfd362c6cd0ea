"""A web server on loopback that tests fill with pages."""

import json
import mimetypes
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def do_GET(self):
        site = self.server.site
        answer = site.pages.get(
            self.path, site.pages.get(self.path.partition("?")[0], (404, {}, b"no such page"))
        )
        if callable(answer):
            answer = answer(self)
        if answer is None:
            self.close_connection = True
            return
        status, headers, body = answer
        if status == 200 and site.etags:
            headers = {"ETag": f'"{zlib.crc32(body):x}-{len(body)}"'} | headers
            if headers["ETag"] == self.headers["If-None-Match"]:
                status, body = 304, b""
        site.hits.append((self.path, status))
        lines = [
            f"HTTP/1.1 {status} -",
            *(f"{k}: {v}" for k, v in ({"Content-Length": len(body)} | headers).items()),
        ]
        self.wfile.write("\r\n".join([*lines, "", ""]).encode("latin-1") + body)

    do_CONNECT = do_GET

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        """Clients hang up on purpose in tests of limits."""


class Site:
    """`pages` maps a path to (status, headers, body), or to a function of the request that gives one.

    A function that returns None has written its own answer. `hits` lists (path, status) as served.
    """

    def __init__(self, port=0):
        self.pages, self.hits, self.etags = {}, [], True
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.site = self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def url(self, path="/"):
        return f"http://127.0.0.1:{self._server.server_port}{path}"

    def put(self, path, body="", *, status=200, kind=None, headers=None):
        """Serve text, bytes, or anything else as JSON, and return the URL."""
        if isinstance(body, list | dict):
            body, kind = json.dumps(body), kind or "application/json"
        name = path.partition("?")[0]
        kind = (
            kind
            or ("text/markdown" if name.endswith(".md") else mimetypes.guess_type(name)[0])
            or "text/html"
        )
        content = body.encode() if isinstance(body, str) else body
        self.pages[path] = (status, {"Content-Type": kind} | (headers or {}), content)
        return self.url(path)

    def put_folder(self, folder):
        """Serve exactly the files of a folder, and return their URLs."""
        self.pages.clear()
        files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        return [
            self.put(f"/{path.relative_to(folder).as_posix()}", path.read_bytes()) for path in files
        ]


def page(**sections):
    """An HTML page with one section for each keyword."""
    return "".join(f"<h2>{heading}</h2><p>{text}</p>" for heading, text in sections.items())
