"""Puts a page in place, without harming a file that is not one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from caseness.errors import UserError
from caseness.swapping import swap_in


def is_own_page(path: Path, kind: str) -> bool:
    """Whether caseness wrote this file, as a `report` or a `caseload`."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f'<meta name="generator" content="caseness {kind}">'.encode() in file.read(500)


@contextmanager
def replacing(path: Path, kind: str, is_private: bool, keeps_permissions: bool = False) -> Iterator[Path]:
    """Gives a draft to write, and swaps it in whole. A private one is never readable by others, even as a draft."""
    if os.path.lexists(path) and not is_own_page(path, kind):
        raise UserError(
            f"{path} is not a {kind} page that caseness wrote, so it is left alone. Move it, and try again."
        )
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.touch(0o600 if is_private else 0o666, exist_ok=False)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from None
    try:
        yield draft
        if is_private and not keeps_permissions:  # it takes neither the old file's permissions nor a link's target
            draft.replace(path)
        else:
            swap_in(draft, path, new_mode=None)
    finally:
        draft.unlink(missing_ok=True)
