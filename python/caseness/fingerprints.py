"""Hashes of files and of library code, which decide what is rebuilt."""

import hashlib
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
IMPORT = re.compile(r"^\s*from (caseness[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def package_hash() -> str:
    return short_hash([path.read_bytes() for path in sorted(PACKAGE.rglob("*.py"))])


@cache
def code_hash(*modules: str) -> str:
    return short_hash(sorted(sources_used_by(*modules).items()))


def sources_used_by(*modules: str) -> dict[str, str]:
    """The text of these modules and of every module of this package that they import."""
    sources: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        base = PACKAGE.joinpath(*module.split(".")[1:])
        path = base / "__init__.py" if base.is_dir() else base.with_suffix(".py")
        # The package itself is the public API, which imports everything and computes nothing.
        if module in sources or module == "caseness" or not path.exists():
            continue
        sources[module] = path.read_text(encoding="utf-8")
        for parent, names in IMPORT.findall(sources[module]):
            waiting += [parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))]
    return sources
