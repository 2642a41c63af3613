"""What a page is made of. All text in a block is escaped when the page is written, unless it is `Markup`."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

log = logging.getLogger("caseness")
NOT_DRAWN = "This part could not be drawn. Its figures are still in the published tables."


@dataclass
class Text:
    text: str
    lead: str = ""  # set in bold before it
    style: str = ""  # answer or caution


@dataclass
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    words: int = 1  # how many columns, from the left, hold words rather than figures

    @property
    def is_folded(self) -> bool:
        return len(self.rows) > 24


@dataclass
class Figure:
    title: str
    drawing: Markup
    note: str = ""


@dataclass
class Flow:
    title: str
    steps: Sequence[tuple[str, str, str]]  # who left before the step, its count, and its criterion


@dataclass
class Tree:
    title: str
    root: str
    leaves: Sequence[tuple[str, str, str]]  # the branch, its rate, and its size
    note: str = ""


Block = Text | Table | Figure | Flow | Tree


@dataclass
class Part:
    title: str
    blocks: list[Block]

    @classmethod
    def of(cls, title: str, build: Callable[..., Iterable[Block | None]], *arguments: Any) -> Part:
        """Leaves out whatever is empty. A fault in one part must not stop a run from publishing."""
        try:
            blocks = [block for block in build(*arguments) if block and (not isinstance(block, Table) or block.rows)]
        except Exception as error:
            log.warning("The report's part `%s` could not be drawn: %s", title or "opening", type(error).__name__)
            log.debug("Its traceback", exc_info=True)
            blocks = [Text(NOT_DRAWN, style="caution")]
        return cls(title, blocks)


@dataclass
class Section:
    anchor: str
    title: str
    parts: list[Part]
    marks: list[str] = field(default_factory=list)  # stamped on the section, and on each figure and table in it
    subtitle: str = ""
