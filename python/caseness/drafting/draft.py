"""The parts of a draft, and how they are written as commented YAML."""

import json
import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Line:
    key: str
    value: str  # as YAML
    note: str = ""
    is_off: bool = False  # written as a comment, for the user to decide on

    def written(self, indent: int) -> str:
        note = f"  # {' '.join(self.note.split())}" if self.note else ""
        return f"{' ' * indent}{'# ' * self.is_off}{self.key}: {self.value}{note}"


@dataclass
class DraftSource:
    input: str
    files: list[str]
    settings: list[Line] = field(default_factory=list)
    columns: list[Line] = field(default_factory=list)

    def written(self, indent: int) -> list[str]:
        files = flow(self.files) if len(self.files) > 1 else scalar(self.files[0])
        lines = [f"{' ' * indent}- files: {files}", *(line.written(indent + 2) for line in self.settings)]
        if self.columns:
            lines += [f"{' ' * (indent + 2)}columns:", *(line.written(indent + 4) for line in self.columns)]
        return lines


@dataclass
class Finding:
    """What one kind of file gives."""

    sources: list[DraftSource]
    family: str = ""  # files of one family share their person ids, as do files with mostly the same ids
    ids: set[str] = field(default_factory=set)
    sittings: set[tuple[str, object, object]] = field(default_factory=set)  # instrument, who and when
    predictors: list[str] = field(default_factory=list)


def scalar(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_][\w./*-]*", text) and text.lower() not in ("null", "true", "false")
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())


def flow(texts: list[str]) -> str:
    return f"[{', '.join(map(scalar, texts))}]"


def guess(reason: str) -> str:
    return f"GUESS: {reason}"
