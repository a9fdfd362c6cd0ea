"""Runs in this process, over a folder."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from deltasync.client.backend import Backend
from deltasync.model.request import Request
from deltasync.model.result import Result
from deltasync.storage.local.store import LocalStore, open_local

if TYPE_CHECKING:
    from deltasync.embedded.runner import Supervisor
    from deltasync.sync.env import Presence

_SOURCES_WORTH_FORKING = 32


class Embedded(Backend):
    def __init__(
        self,
        folder: Path,
        *,
        allow_named_hosts: bool,
        allow_files: bool,
        cores: int,
        on_progress: Callable[[int, int], None] | None,
    ) -> None:
        self._store = open_local(folder)
        self.folder: Path = folder
        self._allow_named_hosts = allow_named_hosts
        self._allow_files = allow_files
        self._cores = cores
        self._on_progress = on_progress or (lambda done, total: None)

    @property
    def store(self) -> LocalStore:
        return self._store

    def start(self, request: Request) -> Result:
        return self._run(request, None, reads_files=self._allow_files)

    def start_supervised(self, request: Request, supervisor: "Supervisor") -> Result:
        # Servers start their runs here, for callers who must not read this machine's files.
        return self._run(request, supervisor, reads_files=False)

    def _run(self, request: Request, supervisor: "Supervisor | None", reads_files: bool) -> Result:
        # Imported here, so that a reader of the log does not load the HTTP client and the parsers.
        from deltasync.embedded.env import local_env
        from deltasync.embedded.runner import run_to_end
        from deltasync.fetch.guard import AddressPolicy
        from deltasync.fetch.secrets import EnvSecrets
        from deltasync.sync.recall import recall

        # `submit` recalls the sources itself. The policy needs them first, and a refusal here creates no store.
        recalled = recall(self._store, request)
        policy = AddressPolicy.from_env(os.environ)
        if self._allow_named_hosts:
            named = [url for source in recalled.trusted for url in source.requested_urls]
            policy = policy.with_named(named)
        with local_env(
            self.folder,
            policy=policy,
            secrets=EnvSecrets(os.environ),
            on_progress=lambda progress: self._on_progress(progress.done, progress.total),
            cores=self._cores if _is_large(recalled.request) else 0,
        ) as env:
            env = replace(env, reads_files=reads_files, trusts_caller=self._allow_named_hosts)
            return run_to_end(env, request, supervisor)

    def presence(self) -> "Presence":
        from deltasync.embedded.locks import FileLocks

        return FileLocks(self.folder / "running")

    def close(self) -> None:
        self.store.close()


def _is_large(request: Request) -> bool:
    has_many_sources = len(request.sources) >= _SOURCES_WORTH_FORKING
    has_site = any(source.lists_pages for source in request.sources)
    return request.op == "sync" and (has_many_sources or has_site)
