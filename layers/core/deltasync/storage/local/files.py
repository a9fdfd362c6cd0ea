"""The object store as files under a folder."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from deltasync.clock import Clock
from deltasync.errors import StoreDamaged
from deltasync.storage.local.disk import disk_errors, make_store_folder, sync_folder
from deltasync.storage.ports import ObjectInfo

_DRAFT = ".draft-"
_ABANDONED_AFTER_S = 3600
_PUT_TRIES = 50


class FileObjects:
    """A key is a path under `folder`. Nothing is created before the first put."""

    def __init__(self, folder: Path, clock: Clock | None = None) -> None:
        self._root = folder.absolute()
        self._clock = clock or Clock()
        self._last_durable: Path | None = None

    def put(self, key: str, data: bytes) -> None:
        """Write an object, even when its file is there: that repairs a damaged one."""
        path = self._path(key)
        with disk_errors(path):
            make_store_folder(self._root)
            if self._last_durable is None:
                self._sweep_drafts()
            for tries_left in reversed(range(_PUT_TRIES)):
                try:
                    _write_whole(path, data, self._root / (_DRAFT + os.urandom(8).hex()))
                    break
                except (FileNotFoundError, FileExistsError):
                    # A delete pruned the folder while it was being made.
                    if not tries_left:
                        raise
            with suppress(FileNotFoundError):  # deleted again already
                self._sync_names(path)

    def get(self, key: str) -> bytes | None:
        path = self._path(key)
        with disk_errors(path):
            try:
                return path.read_bytes()
            except FileNotFoundError:
                return None

    def list(self, prefix: str) -> Iterator[ObjectInfo]:
        folder = self._path(prefix.removesuffix("/"))
        with disk_errors(folder):
            yield from _walk(folder, prefix)

    def delete(self, keys: Sequence[str]) -> None:
        paths = [self._path(key) for key in keys]
        with disk_errors(self._root):
            for path in paths:
                path.unlink(missing_ok=True)
        folders = {folder for path in paths for folder in self._folders_of(path)}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # it still holds something
                folder.rmdir()

    def _sync_names(self, path: Path) -> None:
        """Sync every folder above a file, since whoever made one may have died before syncing it.

        Its own folder is enough if the last durable file is still there: then no folder above can have been pruned.
        """
        last = self._last_durable
        is_rooted = (
            last is not None and last != path and last.parent == path.parent and last.exists()
        )
        for folder in [path.parent] if is_rooted else [*self._folders_of(path), self._root]:
            sync_folder(folder)
        self._last_durable = path

    def _sweep_drafts(self) -> None:
        """Delete the drafts of killed processes. All drafts lie in the root, so that one listing finds them."""
        for draft in self._root.glob(f"{_DRAFT}*"):
            with suppress(OSError):
                if self._clock.now() - draft.stat().st_mtime > _ABANDONED_AFTER_S:
                    draft.unlink()

    def _folders_of(self, path: Path) -> Sequence[Path]:
        """Return the folders from the file's own up to, but without, the root."""
        return path.parents[: len(path.parts) - len(self._root.parts) - 1]

    def _path(self, key: str) -> Path:
        parts = key.split("/")
        has_bad_part = any(not part or part.startswith(".") for part in parts)
        has_bad_char = any(char in key for char in "\\:\0")
        if has_bad_part or has_bad_char:
            raise StoreDamaged(
                f"{key[:200]!r} is not the key of an object: restore {self._root} from a backup"
            )
        return self._root.joinpath(*parts)


def _write_whole(path: Path, data: bytes, draft: Path) -> None:
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def _walk(folder: Path, prefix: str) -> Iterator[ObjectInfo]:
    """List the files under a folder, without hidden files and those that are deleted meanwhile."""
    try:
        with os.scandir(folder) as found:
            entries = sorted(
                (entry for entry in found if not entry.name.startswith(".")), key=lambda e: e.name
            )
    except FileNotFoundError:
        return
    for entry in entries:
        if entry.is_dir():
            yield from _walk(Path(entry.path), f"{prefix}{entry.name}/")
        else:
            with suppress(FileNotFoundError):
                yield ObjectInfo(prefix + entry.name, entry.stat().st_size)
