"""Where things are, in a workspace and in the installed package."""

import os
from dataclasses import dataclass
from pathlib import Path

from caseness.errors import UserError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the SQLMesh project inside the package; a checkout has it at the root.
PROJECT = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parents[1]


def expanded(path: str | os.PathLike[str]) -> Path:
    """With a leading `~` or `~name` as that home folder."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise UserError(f"{path}: there is no home folder for `{Path(path).parts[0]}`. Give the full path.") from None


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> Workspace:
        return cls(expanded(path).resolve())

    @property
    def settings(self) -> Path:
        return self.root / "caseness.yaml"

    @property
    def published(self) -> Path:
        return self.root / "published.duckdb"

    @property
    def ledger(self) -> Path:
        return self.root / "ledger.duckdb"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def caseload(self) -> Path:
        return self.root / "caseload.html"

    @property
    def caseload_index(self) -> Path:
        """Lists the caseload pages that were written outside the workspace's directory, as lines of JSON."""
        return self.root / ".caseload_pages.jsonl"

    def private(self, *names: str) -> Path:
        """A folder under `.caseness/`, which holds patient rows and so is for its owner alone."""
        folder = self.root / ".caseness"
        folder.mkdir(mode=0o700, exist_ok=True)
        folder.joinpath(*names).mkdir(parents=True, exist_ok=True)
        return folder.joinpath(*names)
