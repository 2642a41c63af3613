"""Finds the files that a source names."""

import glob
from pathlib import Path

from caseness.errors import UserError
from caseness.workspace.datasets import Source
from caseness.workspace.paths import expanded


def matching_files(root: Path, patterns: list[str], latest_only: bool) -> list[str]:
    """Paths as the user wrote them, in name order."""
    names: set[str] = set()
    for pattern in patterns:
        pattern = str(expanded(pattern))
        # Path.glob refuses absolute patterns.
        found = [pattern] if (root / pattern).is_file() else glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207
        found = [name for name in found if (root / name).is_file()]
        if not found:
            raise UserError(f"No file matches `{pattern}`. Paths are relative to {root}.")
        names.update(found)
    return sorted(names)[-1:] if latest_only else sorted(names)


def source_files(root: Path, source: Source) -> list[str]:
    groups = source.files.values() if isinstance(source.files, dict) else [source.files]
    return [name for patterns in groups for name in matching_files(root, patterns, source.latest_only)]
