"""Cuts a few columns from the hundreds in a claims file, several times faster than DuckDB can skip the rest.

It takes only ASCII with no quotes and the same number of cells on every line, which is how CMS writes. On anything else
it gives up, and DuckDB reads the file or says what is wrong with it.
"""

import codecs
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from caseness.jit import kernel
from caseness.sources.blame import NOT_PLAIN
from caseness.sources.containers.opening import Opening
from caseness.sources.limits import MAX_LINE_BYTES
from caseness.sources.raw import RawTable

BLOCK_BYTES = 2**19
BATCH_ROWS = 12_000  # few, so that the cores finish a file together
LINE_FEED, SPACE, UNIT_SEPARATOR = b"\n \x1f"
ONE = np.uint64(1)


class Shape(NamedTuple):
    width: int
    separator: int
    positions: np.ndarray
    bounds: np.ndarray  # where each group's positions start
    keeps_places: bool


def narrowed(opening: Opening, raw: RawTable, groups: list[list[str]], keeps_places: bool) -> tuple[str, list[str]]:
    """A relation, and SQL on it for each group of the table's cells, joined into one.

    To keep places, every cell is joined by `UNIT_SEPARATOR`. Otherwise those that are not empty are joined by spaces.
    """

    def joined(cells: list[str]) -> str:
        if keeps_places:
            mark = f"chr({UNIT_SEPARATOR})"
            return f"nullif(concat({f', {mark}, '.join(cells)}), repeat({mark}, {len(cells) - 1}))"
        return f"nullif(concat_ws(' ', {', '.join(cells)}), '')"

    whole = raw.relation, [joined(cells) if cells[1:] else cells[0] for cells in groups]
    if not (opening.cuts_lines and raw.lines):
        return whole
    positions = np.array([raw.cells.index(cell) for cells in groups for cell in cells])
    bounds = np.cumsum([0, *map(len, groups)])
    shape = Shape(raw.lines.width, ord(raw.separator), positions, bounds, keeps_places)
    columns = _Columns(opening.path, raw.lines.has_header, shape)
    try:
        next(columns.blocks(), None)
    except ValueError:
        return whole
    opening.connection.register(name := f"cut_{uuid.uuid4().hex}", columns)
    return name, columns.schema.names


@dataclass(frozen=True)
class _Columns:
    """An Arrow stream that starts again for each scan."""

    path: Path
    has_header: bool
    shape: Shape

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([(f"cell_{number}", pa.string()) for number in range(len(self.shape.bounds) - 1)])

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self.schema, self._batches()).__arrow_c_stream__()

    def _batches(self) -> Iterator[pa.RecordBatch]:
        waiting, rows, schema = list[pa.RecordBatch](), 0, self.schema
        for block in self.blocks():
            size = len(block) // len(schema)
            waiting.append(pa.record_batch([block.slice(size * n, size) for n in range(len(schema))], schema=schema))
            if (rows := rows + size) >= BATCH_ROWS:
                yield pa.concat_batches(waiting, pa.system_memory_pool())
                waiting, rows = [], 0
        if rows:
            yield pa.concat_batches(waiting, pa.system_memory_pool())

    def blocks(self) -> Iterator[pa.Array]:
        longest, skipped = MAX_LINE_BYTES - BLOCK_BYTES, int(self.has_header)
        with self.path.open("rb") as file:
            if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                file.seek(0)
            while start := file.read(BLOCK_BYTES):
                text = b"".join([start, rest := file.readline(longest), b"\n"])
                text = text.replace(b"\r\n", b"\n") if b"\r" in text else text
                if len(rest) == longest or not text.isascii() or any(mark in text for mark in b'"\r\0'):
                    raise ValueError(NOT_PLAIN)
                yield cut(text, skipped, self.shape)
                skipped = 0


def cut(lines: bytes, skipped: int, shape: Shape) -> pa.Array:
    """The first group of every line, then the second, and so on."""
    text = np.frombuffer(lines, np.uint8)
    is_feed = text == LINE_FEED
    starts = _cell_starts((is_feed | (text == shape.separator)).view(np.uint8))
    firsts, is_regular = _first_cells(is_feed, starts, np.count_nonzero(is_feed), shape.width)
    if not is_regular:
        raise ValueError(NOT_PLAIN)
    offsets, cells, is_filled = _gathered(text, starts, firsts[skipped:], shape)
    return pa.StringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, cells, is_filled)))


# Indexes are unsigned, since numba checks a signed one for being negative.


@kernel
def _cell_starts(is_end: np.ndarray) -> np.ndarray:
    # Always the same size, so that the allocator keeps it for the next block. Only what is written is in memory.
    starts, count = np.empty(max(len(is_end), MAX_LINE_BYTES) + 2, np.uint32), ONE
    starts[0] = 0
    for index in range(np.uint64(len(is_end))):
        starts[count] = index + ONE
        count += is_end[index]
    return starts[:count]


@kernel
def _first_cells(is_feed: np.ndarray, starts: np.ndarray, lines: int, width: int) -> tuple[np.ndarray, bool]:
    """The number of each row's first cell, and whether every line is blank or a row."""
    firsts, rows, cell = np.empty(lines, np.uint32), 0, 0
    for _ in range(lines):
        if cell + 1 < len(starts) and is_feed[starts[cell]]:
            cell += 1
        elif cell + width < len(starts) and is_feed[starts[cell + width] - ONE]:
            firsts[rows] = cell
            rows, cell = rows + 1, cell + width
        else:  # short lines that add up to the width end here too, by running out of cells
            return firsts, False
    return firsts[:rows], True


@kernel
def _gathered(text: np.ndarray, starts: np.ndarray, firsts: np.ndarray, shape: Shape) -> tuple[np.ndarray, ...]:
    """The three buffers of an Arrow array."""
    offsets = np.zeros(len(firsts) * (len(shape.bounds) - 1) + 1, np.int32)
    cells = np.empty(len(text) * np.bincount(shape.positions).max() + 1, np.uint8)
    is_filled, place, size = np.zeros(len(offsets) // 8 + 1, np.uint8), np.uint64(0), np.uint64(0)
    for column in range(len(shape.bounds) - 1):
        group = shape.positions[shape.bounds[column] : shape.bounds[column + 1]]
        for first in firsts:
            before, has_text = size, False
            for position in group:
                cell, opened = np.uint64(first + position), size
                for index in range(np.uint64(starts[cell]), starts[cell + ONE] - ONE):
                    cells[size] = text[index]
                    size += ONE
                has_text |= bool(size > opened)
                cells[size] = UNIT_SEPARATOR if shape.keeps_places else SPACE
                size += np.uint64(shape.keeps_places | (size > opened))
            size = size - ONE if has_text else before
            is_filled[place >> np.uint64(3)] |= np.uint8(has_text) << (place & np.uint64(7))
            place += ONE
            offsets[place] = size
    return offsets, cells[:size].copy(), is_filled
