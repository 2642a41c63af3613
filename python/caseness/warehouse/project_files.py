"""The files of a workspace's SQLMesh project: the product's, and the workspace's own."""

from pathlib import Path

from caseness.errors import UserError
from caseness.workspace.paths import PROJECT, Workspace

KINDS = {"audits": (".sql",), "macros": (".sql", ".py"), "models": (".sql", ".py"), "seeds": (".csv",)}


def files_under(root: Path) -> list[Path]:
    found = (path for name in KINDS for path in (root / name).rglob("*") if path.suffix in KINDS[name])
    relative = (path.relative_to(root) for path in found if path.is_file())
    return sorted(path for path in relative if not any(part.startswith(".") for part in path.parts))


def own_files(workspace: Workspace) -> list[Path]:
    """Without a `models/` or `audits/` folder, a workspace's other folders are just the user's."""
    has_own = any((workspace.root / name).is_dir() for name in ("models", "audits"))
    return files_under(workspace.root) if has_own and workspace.root != PROJECT else []


def project_files(workspace: Workspace) -> dict[Path, bytes]:
    files = {path: (PROJECT / path).read_bytes() for path in files_under(PROJECT)}
    for path in own_files(workspace):
        if path in files and path.name != "__init__.py":
            raise UserError(f"{path} has the name of one of the product's own files. Rename it.")
        files[path] = (workspace.root / path).read_bytes()
    return files


def write_project(folder: Path, files: dict[Path, bytes]) -> None:
    """Leaves unchanged files alone, since SQLMesh caches what it parsed by their times."""
    for path in set(files_under(folder)) - files.keys():
        (folder / path).unlink()
    for path, content in files.items():
        target = folder / path
        if not target.exists() or target.read_bytes() != content:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
