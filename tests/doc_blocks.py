"""The fenced blocks in the README and the docs."""

import re
import textwrap
from dataclasses import dataclass

from helpers import ROOT

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^ *(`{3,}|~{3,}) *(\w*)[^\n]*\n(.*?)^ *\1", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def page_text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language=None):
    """In order. `page` is a path from the root, such as `docs/python.md`."""
    text = page_text(page)
    return [
        Block(page, text.count("\n", 0, found.start()) + 1, found[2], textwrap.dedent(found[3]))
        for found in FENCED.finditer(text)
        if language in (None, found[2])
    ]


def inline_code(page):
    """What stands between single backticks."""
    return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", FENCED.sub("", page_text(page)))]
