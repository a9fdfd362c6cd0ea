"""A loopback server in a process of its own, which answers from memory so as to take little from the client's cores."""

import asyncio
import hashlib
import mimetypes
import multiprocessing
import re
from collections import Counter
from http import HTTPStatus
from pathlib import Path

_ETAG_ASKED = re.compile(rb"\r\nif-none-match: *([^\r]*)", re.IGNORECASE)


class Server:
    """`with Server(folder) as server`: serves the folder's files with ETags."""

    def __init__(self, folder):
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self._process.start()
        far_end.close()
        self.origin = f"http://127.0.0.1:{self._pipe.recv()}"
        self.put(folder)

    def put(self, folder):
        """Serves this folder in place of the last."""
        self._ask(folder)

    def take_statuses(self):
        """How many answers had each status since the last call."""
        return self._ask(None)

    def urls(self, paths):
        return [f"{self.origin}/{path}" for path in paths]

    def _ask(self, message):
        self._pipe.send(message)
        return self._pipe.recv()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.join()


class _Connection(asyncio.Protocol):
    def __init__(self, files, statuses):
        self._files, self._statuses, self._received = files, statuses, b""

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, data):
        *requests, self._received = (self._received + data).split(b"\r\n\r\n")
        for request in requests:
            path = request.split(b" ", 2)[1].decode()
            etag, whole = self._files.get(
                path + "index.html" * path.endswith("/"), (None, _answer(404, "", b""))
            )
            asked = _ETAG_ASKED.search(request)
            answer = (
                _answer(304, f"ETag: {etag}\r\n") if asked and asked[1].decode() == etag else whole
            )
            self._statuses[int(answer[9:12])] += 1
            self._transport.write(answer)


def _answer(status, headers, body=None):
    length = "" if body is None else f"Content-Length: {len(body)}\r\n"
    return f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n{headers}{length}\r\n".encode() + (
        body or b""
    )


def _load(folder):
    for path in filter(Path.is_file, folder.rglob("*")):
        body = path.read_bytes()
        etag, kind = (
            f'"{hashlib.sha256(body).hexdigest()[:16]}"',
            mimetypes.guess_type(path)[0] or "text/plain",
        )
        headers = f"ETag: {etag}\r\nContent-Type: {kind}; charset=utf-8\r\n"
        yield f"/{path.relative_to(folder).as_posix()}", (etag, _answer(200, headers, body))


def _serve(pipe):
    files, statuses, loop = {}, Counter(), asyncio.new_event_loop()

    def obey():
        if (folder := pipe.recv()) is not None:
            files.clear()
            files.update(_load(folder))
        pipe.send(dict(statuses))
        statuses.clear()

    listening = loop.create_server(
        lambda: _Connection(files, statuses), "127.0.0.1", 0, backlog=512
    )
    pipe.send(loop.run_until_complete(listening).sockets[0].getsockname()[1])
    loop.add_reader(pipe.fileno(), obey)
    loop.add_reader(multiprocessing.parent_process().sentinel, loop.stop)
    loop.run_forever()
