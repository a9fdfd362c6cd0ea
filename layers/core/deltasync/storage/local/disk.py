"""What the two adapters on a local disk share: the store's folder, durable names, and errors in words."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deltasync.errors import StoreUnavailable

_FIXES = {
    errno.ENOSPC: "free some disk space and try again; nothing committed is lost",
    errno.EDQUOT: "free some of your disk quota and try again; nothing committed is lost",
    errno.EACCES: "check the folder's permissions",
    errno.EPERM: "check the folder's permissions",
    errno.EROFS: "move the store to a disk that can be written",
}


def make_store_folder(folder: Path) -> None:
    """Create the folder, hidden from git. One that was there already may hold the user's files, and is left alone."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    if not missing:
        return
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    for path in missing:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder durable. Windows cannot open a folder, and has no such call."""
    if os.name == "nt":
        return
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    except OSError as error:
        # Some shared file systems sync only files.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(handle)


@contextmanager
def disk_errors(path: Path) -> Iterator[None]:
    """Turn an OSError into StoreUnavailable, with a message that says how to fix it."""
    try:
        yield
    except OSError as error:
        fix = _FIXES.get(error.errno or 0, "check the disk and try again")
        raise StoreUnavailable(
            f"cannot use {error.filename or path}: {error.strerror or error}; {fix}"
        ) from error
