"""Puts a finished file in place of another, so that a reader, a kill or a power cut sees one or the other."""

import contextlib
import os
import shutil
from pathlib import Path


def swap_in(draft: Path, path: Path, new_mode: int | None = 0o600) -> None:
    """Keeps the old file's permissions, group and access lists. A link is followed, and stays a link."""
    path = path.resolve()
    if path.exists():
        shutil.copystat(path, draft)
        os.utime(draft)
        with contextlib.suppress(PermissionError):  # only a member of the group may give it
            os.chown(draft, -1, path.stat().st_gid)
    elif new_mode is not None:
        draft.chmod(new_mode)
    _flush(draft)
    if draft.stat().st_dev != path.parent.stat().st_dev:
        beside = path.with_name(f".{path.name}.new")
        beside.touch(0o600)
        shutil.copyfile(draft, beside)
        return swap_in(beside, path, new_mode)
    draft.replace(path)
    _flush(path.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
